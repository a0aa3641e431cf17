/* Makes the error that its argument names. Reaching the end means that the error was not fatal. */
#include <mpi.h>
#include <string.h>

int main(int argc, char** argv) {
    const char* error = argv[1];
    int rank = 0;
    if (strcmp(error, "early") == 0) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(error, "abort") == 0) MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ABORT);
    if (rank == 1 && strcmp(error, "late") != 0) MPI_Recv(&rank, 1, MPI_INT, 9, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    if (strcmp(error, "late") == 0) MPI_Barrier(MPI_COMM_WORLD);
    return 0;
}
