/* Prints the time of a call in nanoseconds, to be compared with and without a trace. The one rank talks to itself. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char** argv) {
    if (argc != 3) return fputs("usage: cost plain|blocking|nonblocking ROUNDS\n", stderr), 1;
    MPI_Init(&argc, &argv);
    const int calls = strcmp(argv[1], "plain") == 0 ? 1 : strcmp(argv[1], "blocking") == 0 ? 2 : 4;
    const long rounds = atol(argv[2]);
    int in = 0, out = 0;
    MPI_Request send, receive;
    const double start = MPI_Wtime();
    for (long round = 0; round < rounds; ++round) {
        if (calls == 1) {
            MPI_Comm_rank(MPI_COMM_WORLD, &in);
        } else if (calls == 2) {
            MPI_Send(&out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
            MPI_Recv(&in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else {
            MPI_Irecv(&in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &receive);
            MPI_Isend(&out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &send);
            MPI_Wait(&send, MPI_STATUS_IGNORE);
            MPI_Wait(&receive, MPI_STATUS_IGNORE);
        }
    }
    printf("%.1f\n", (MPI_Wtime() - start) * 1e9 / (double)(rounds * calls));
    MPI_Finalize();
}
