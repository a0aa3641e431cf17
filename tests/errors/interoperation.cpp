// Handles and statuses in other languages, and the queries about the ABI.
#include "support/test.hpp"

namespace {

#define EXPECT_ROUND_TRIP(Prefix, handle)                                    \
    EXPECT_EQ(MPI_##Prefix##_f2c(MPI_##Prefix##_c2f(handle)), handle);       \
    EXPECT_EQ(MPI_##Prefix##_fromint(MPI_##Prefix##_toint(handle)), handle); \
    EXPECT_EQ(MPI_##Prefix##_toint(handle), MPI_##Prefix##_c2f(handle))

std::string take_value(MPI_Info info, const char* key) {
    char value[32] = "";
    int capacity = sizeof value;
    int found = 0;
    MPI_Info_get_string(info, key, &capacity, value, &found);
    MPI_Info_free(&info);
    return value;
}

TEST(Conversion, KeepsPredefinedHandles) {
    EXPECT_ROUND_TRIP(Comm, MPI_COMM_NULL);
    EXPECT_ROUND_TRIP(Comm, MPI_COMM_SELF);
    EXPECT_ROUND_TRIP(Errhandler, MPI_ERRORS_ABORT);
    EXPECT_ROUND_TRIP(File, MPI_FILE_NULL);
    EXPECT_ROUND_TRIP(Group, MPI_GROUP_EMPTY);
    EXPECT_ROUND_TRIP(Info, MPI_INFO_ENV);
    EXPECT_ROUND_TRIP(Message, MPI_MESSAGE_NO_PROC);
    EXPECT_ROUND_TRIP(Op, MPI_MINLOC);
    EXPECT_ROUND_TRIP(Request, MPI_REQUEST_NULL);
    EXPECT_ROUND_TRIP(Session, MPI_SESSION_NULL);
    EXPECT_ROUND_TRIP(Type, MPI_LONG_DOUBLE_INT);
    EXPECT_ROUND_TRIP(Win, MPI_WIN_NULL);
}

TEST(Conversion, KeepsNewHandles) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Type_contiguous(2, MPI_INT, &type);
    MPI_Recv_init(nullptr, 0, MPI_INT, 0, 0, comm, &request);
    EXPECT_ROUND_TRIP(Comm, comm);
    EXPECT_ROUND_TRIP(Type, type);
    EXPECT_ROUND_TRIP(Request, request);
    MPI_Request_free(&request);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
}

TEST(Conversion, KeepsAStatusThroughEveryLanguage) {
    const int sent[3] = {};
    int received[3];
    MPI_Status status;
    MPI_Sendrecv(sent, 3, MPI_INT, 0, 17, received, 3, MPI_INT, 0, 17, MPI_COMM_SELF, &status);
    MPI_Fint array[2][MPI_F_STATUS_SIZE];
    MPI_F08_status typed[2];
    MPI_Status back[2];
    MPI_Status_c2f(&status, array[0]);
    MPI_Status_f2f08(array[0], &typed[0]);
    MPI_Status_f082c(&typed[0], &back[0]);
    MPI_Status_c2f08(&back[0], &typed[1]);
    MPI_Status_f082f(&typed[1], array[1]);
    MPI_Status_f2c(array[1], &back[1]);
    EXPECT_EQ(array[1][MPI_F_TAG], 17);
    EXPECT_EQ(typed[1].MPI_TAG, 17);
    int count = 0;
    MPI_Get_count(&back[1], MPI_INT, &count);
    EXPECT_EQ(count, 3);

    const test::ReturnErrors returning;
    EXPECT_ERROR(MPI_Status_c2f(MPI_STATUS_IGNORE, array[0]), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Status_f2c(MPI_F_STATUS_IGNORE, &status), MPI_ERR_ARG);
}

TEST(Abi, OnlyTheStandardOneHasAVersion) {
    std::pair version(0, 0);
    MPI_Abi_get_version(&version.first, &version.second);
#ifdef MPI_ABI_VERSION
    EXPECT_EQ(version, std::pair(1, 0));
#else
    EXPECT_EQ(version, std::pair(-1, -1));
#endif
    MPI_Info info = MPI_INFO_NULL;
    MPI_Abi_get_info(&info);
    EXPECT_EQ(take_value(info, "mpi_count_size"), "8");
}

TEST(Abi, FortranCanBeConfirmedButNotChanged) {
    const test::ReturnErrors returning;
    MPI_Info info = MPI_INFO_NULL;
    MPI_Abi_get_fortran_info(&info);
    EXPECT_EQ(MPI_Abi_set_fortran_info(info), MPI_SUCCESS);
    MPI_Info_set(info, "mpi_integer_size", "8");
    EXPECT_ERROR(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);
    EXPECT_EQ(take_value(info, "mpi_real8_supported"), "true");

    int yes = -1;
    int no = -1;
    int is_set = 0;
    MPI_Abi_get_fortran_booleans(sizeof(int), &yes, &no, &is_set);
    EXPECT_EQ(std::tuple(yes, no, is_set), std::tuple(1, 0, 1));
    EXPECT_EQ(MPI_Abi_set_fortran_booleans(sizeof(int), &yes, &no), MPI_SUCCESS);
    EXPECT_ERROR(MPI_Abi_set_fortran_booleans(sizeof(int), &no, &yes), MPI_ERR_ABI);
    EXPECT_ERROR(MPI_Abi_get_fortran_booleans(3, &yes, &no, &is_set), MPI_ERR_ARG);
}

#ifdef MPIX_C_FLOAT16
TEST(Abi, MpichsCallsForGpuStreamsAreUnsupported) {
    const test::ReturnErrors returning;
    MPI_Request request = MPI_REQUEST_NULL;
    EXPECT_ERROR(MPIX_Isend_enqueue(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request), MPI_ERR_UNSUPPORTED_OPERATION);
    EXPECT_ERROR(MPIX_Irecv_enqueue(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request), MPI_ERR_UNSUPPORTED_OPERATION);
    EXPECT_ERROR(MPIX_Waitall_enqueue(1, &request, MPI_STATUSES_IGNORE), MPI_ERR_UNSUPPORTED_OPERATION);
}
#endif

}  // namespace
