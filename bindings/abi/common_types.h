typedef int MPI_Fint;

extern MPI_Fint* MPI_F_STATUS_IGNORE;
extern MPI_Fint* MPI_F_STATUSES_IGNORE;
extern MPI_F08_status* MPI_F08_STATUS_IGNORE;
extern MPI_F08_status* MPI_F08_STATUSES_IGNORE;

typedef void MPI_User_function(void* invec, void* inoutvec, int* len, MPI_Datatype* datatype);
typedef void MPI_User_function_c(void* invec, void* inoutvec, MPI_Count* len, MPI_Datatype* datatype);

typedef int MPI_Grequest_query_function(void* extra_state, MPI_Status* status);
typedef int MPI_Grequest_free_function(void* extra_state);
typedef int MPI_Grequest_cancel_function(void* extra_state, int complete);

typedef int MPI_Comm_copy_attr_function(MPI_Comm, int keyval, void* extra_state, void* in, void* out, int* flag);
typedef int MPI_Type_copy_attr_function(MPI_Datatype, int keyval, void* extra_state, void* in, void* out, int* flag);
typedef int MPI_Win_copy_attr_function(MPI_Win, int keyval, void* extra_state, void* in, void* out, int* flag);
typedef int MPI_Comm_delete_attr_function(MPI_Comm, int keyval, void* value, void* extra_state);
typedef int MPI_Type_delete_attr_function(MPI_Datatype, int keyval, void* value, void* extra_state);
typedef int MPI_Win_delete_attr_function(MPI_Win, int keyval, void* value, void* extra_state);
typedef MPI_Comm_copy_attr_function MPI_Copy_function;
typedef MPI_Comm_delete_attr_function MPI_Delete_function;

typedef int MPI_Datarep_extent_function(MPI_Datatype, MPI_Aint* extent, void* extra_state);
typedef int MPI_Datarep_conversion_function(void* userbuf, MPI_Datatype, int count, void* filebuf, MPI_Offset position,
                                            void* extra_state);
typedef int MPI_Datarep_conversion_function_c(void* userbuf, MPI_Datatype, MPI_Count count, void* filebuf,
                                              MPI_Offset position, void* extra_state);

typedef void MPI_Comm_errhandler_function(MPI_Comm*, int* error_code, ...);
typedef void MPI_File_errhandler_function(MPI_File*, int* error_code, ...);
typedef void MPI_Session_errhandler_function(MPI_Session*, int* error_code, ...);
typedef void MPI_Win_errhandler_function(MPI_Win*, int* error_code, ...);
typedef MPI_Comm_errhandler_function MPI_Comm_errhandler_fn;
typedef MPI_File_errhandler_function MPI_File_errhandler_fn;
typedef MPI_Session_errhandler_function MPI_Session_errhandler_fn;
typedef MPI_Win_errhandler_function MPI_Win_errhandler_fn;
typedef MPI_Comm_errhandler_function MPI_Handler_function;

typedef void MPI_T_event_cb_function(MPI_T_event_instance, MPI_T_event_registration, MPI_T_cb_safety, void* user_data);
typedef void MPI_T_event_free_cb_function(MPI_T_event_registration, MPI_T_cb_safety, void* user_data);
typedef void MPI_T_event_dropped_cb_function(MPI_Count count, MPI_T_event_registration, int source_index,
                                             MPI_T_cb_safety, void* user_data);
