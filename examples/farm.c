/* Is slow on purpose, for docs/finding-faults.md. usage: farm [slow]
 * Rank 2 has more work than the others, and rank 0 receives the results only at the end. */
#include <mpi.h>
#include <unistd.h>

enum { rounds = 10, results_a_round = 100, result_length = 1024 };

int main(int argc, char** argv) {
    static double result[result_length];
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    for (int round = 0; round < rounds; ++round) {
        if (rank == 2 && argc > 1) sleep(10);
        usleep(rank == 2 ? 200000 : 50000); /* stands for work */
        for (int sent = 0; rank > 0 && sent < results_a_round; ++sent)
            MPI_Send(result, result_length, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        MPI_Allreduce(MPI_IN_PLACE, result, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    for (int left = (ranks - 1) * rounds * results_a_round; rank == 0 && left > 0; --left)
        MPI_Recv(result, result_length, MPI_DOUBLE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
