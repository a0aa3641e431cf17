/* Two ranks on two machines that deadlock: rank 1 holds its own lock and wants rank 0's, which MPI_Win_lock_all has. */
#include <mpi.h>

int main(int argc, char** argv) {
    int rank;
    void* base;
    MPI_Win window;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate(sizeof rank, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    rank == 0 ? MPI_Win_lock_all(0, window) : MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
    MPI_Barrier(MPI_COMM_WORLD);
    rank == 0 ? MPI_Put(&rank, 1, MPI_INT, 1, 0, 1, MPI_INT, window) : MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    return MPI_Abort(MPI_COMM_WORLD, 1);
}
