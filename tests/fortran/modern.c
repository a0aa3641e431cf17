/* The C half of modern.f90. */
#include <mpi.h>

int check_in_c(MPI_Fint fortran_comm, int keyval, const MPI_F08_status* fortran_status, const MPI_F08_status* ignored) {
    MPI_Comm comm = MPI_Comm_f2c(fortran_comm);
    MPI_Status status;
    MPI_Aint* attribute = NULL;
    int found = 0;
    int count = 0;
    MPI_Status_f082c(fortran_status, &status);
    MPI_Get_count(&status, MPI_INTEGER, &count);
    MPI_Comm_get_attr(comm, keyval, &attribute, &found);
    found = found && *attribute == 42;
    MPI_Comm_set_attr(comm, keyval, (void*)1234);
    return found && count == 1 && status.MPI_TAG == 17 && ignored == MPI_F08_STATUS_IGNORE;
}
