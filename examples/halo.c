/* Has faults on purpose, for docs/finding-faults.md. usage: halo DOUBLES [mistype]
 * Each rank sends to its neighbour before it receives, which works only while the messages are buffered. */
#include <mpi.h>
#include <stdlib.h>

static void exchange(double* halo, int count, int left, int right, MPI_Comm grid) {
    MPI_Send(halo, count, MPI_DOUBLE, right, 1, grid);
    MPI_Recv(halo, count, MPI_DOUBLE, left, 1, grid, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
    const int count = argc > 1 ? atoi(argv[1]) : 100;
    int rank, ranks;
    MPI_Comm grid;
    MPI_Init(&argc, &argv);
    MPI_Comm_dup(MPI_COMM_WORLD, &grid); /* never freed */
    MPI_Comm_set_name(grid, "grid");
    MPI_Comm_rank(grid, &rank);
    MPI_Comm_size(grid, &ranks);

    double* halo = calloc(count, sizeof *halo);
    exchange(halo, count, (rank + ranks - 1) % ranks, (rank + 1) % ranks, grid);
    free(halo);

    if (argc > 2) {
        double step = 0.1;
        if (rank == 0) MPI_Send(&step, 1, MPI_DOUBLE, 1, 2, grid);
        if (rank == 1) MPI_Recv(&step, 2, MPI_FLOAT, 0, 2, grid, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
