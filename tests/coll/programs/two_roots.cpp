// Each rank broadcasts as the root, so no rank receives. MPI_Finalize must tell, also of a communicator that is gone.
#include <mpi.h>

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_Comm_rank(comm, &rank);
    if (argc > 1) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Bcast(&rank, 1, MPI_INT, rank, comm);
    if (argc > 1) MPI_Comm_free(&comm);
    MPI_Finalize();
}
