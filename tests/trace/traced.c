/* A job with a known trace. Rank 1 is late to a message and to a barrier.
 * "many COUNT" logs that many calls instead; "crash" ends with a signal. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, size;

static void pass_on(int count) {
    for (int i = 0, in = 0; i < count; ++i)
        MPI_Sendrecv(&i, 1, MPI_INT, (rank + 1) % size, 1, &in, 1, MPI_INT, (rank + size - 1) % size, 1, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
}

static void do_one_of_each(void) {
    double values[100] = {0};
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_set_name(reversed, "<reversed>");
    if (rank == 1) usleep(200000);
    if (rank == 1) MPI_Send(values, 100, MPI_DOUBLE, size - 1, 7, reversed);
    if (rank == 0) MPI_Recv(values, 100, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Bcast(values, 3, MPI_DOUBLE, 2, MPI_COMM_WORLD);
    MPI_Comm_free(&reversed);

    MPI_Win window;
    double* base = NULL;
    MPI_Win_allocate(sizeof values, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Win_fence(0, window);
    if (rank == 2) MPI_Put(values, 5, MPI_DOUBLE, 1, 0, 5, MPI_DOUBLE, window);
    if (rank == 2) MPI_Get(values + 50, 6, MPI_DOUBLE, 0, 0, 6, MPI_DOUBLE, window);
    if (rank == 2) MPI_Accumulate(values, 7, MPI_DOUBLE, 0, 10, 7, MPI_DOUBLE, MPI_SUM, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    argc > 2 ? pass_on(atoi(argv[2])) : do_one_of_each();
    if (argc > 1 && strcmp(argv[1], "crash") == 0 && rank == 0) raise(SIGKILL);
    MPI_Finalize();
    if (rank == 0) puts("done");
}
