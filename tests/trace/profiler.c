/* Stands between a program and MPI, as the Fortran binding does. */
#include <mpi.h>

int MPI_Bcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
    return PMPI_Bcast(buffer, count, type, root, comm);
}
