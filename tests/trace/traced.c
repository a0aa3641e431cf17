/* A job with a known trace. Rank 1 is late to a message and to a barrier.
 * "many COUNT" logs that many calls instead; "crash" ends with a signal. "requests" uses each kind of request.
 * "clock COUNT" prints the system's time before and after each of its calls. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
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

/* Each rank talks to itself, so the order of all events is known. */
static void use_requests(void) {
    char in = 0, out = 0, attached[2 * MPI_BSEND_OVERHEAD];
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Message message;
    MPI_Irecv(&in, 1, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&out, 1, MPI_CHAR, rank, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);

    MPI_Recv_init(&in, 1, MPI_CHAR, rank, 2, MPI_COMM_WORLD, &requests[0]);
    MPI_Send_init(&out, 1, MPI_CHAR, rank, 2, MPI_COMM_WORLD, &requests[1]);
    for (int round = 0; round < 2; ++round) {
        MPI_Startall(2, requests);
        MPI_Wait(&requests[1], statuses);
        MPI_Wait(&requests[0], statuses);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);

    MPI_Irecv(&in, 1, MPI_CHAR, rank, 3, MPI_COMM_WORLD, &requests[0]);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], statuses);

    MPI_Issend(&out, 1, MPI_CHAR, rank, 4, MPI_COMM_WORLD, &requests[0]);
    MPI_Request_free(&requests[0]);
    MPI_Mprobe(rank, 4, MPI_COMM_WORLD, &message, statuses);
    MPI_Imrecv(&in, 1, MPI_CHAR, &message, &requests[0]);
    MPI_Wait(&requests[0], statuses);

    MPI_Buffer_attach(attached, sizeof attached);
    MPI_Ibsend(&out, 1, MPI_CHAR, rank, 5, MPI_COMM_WORLD, &requests[0]);
    MPI_Wait(&requests[0], statuses);
    MPI_Recv(&in, 1, MPI_CHAR, rank, 5, MPI_COMM_WORLD, statuses);
    void* detached = NULL;
    int length = 0;
    MPI_Buffer_detach(&detached, &length);

    MPI_Isendrecv(&out, 1, MPI_CHAR, rank, 6, &in, 1, MPI_CHAR, rank, 6, MPI_COMM_WORLD, &requests[0]);
    MPI_Wait(&requests[0], statuses);

    MPI_Ibcast(&in, 1, MPI_CHAR, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Wait(&requests[0], statuses);
}

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void print_times_around_calls(int count) {
    for (int i = 0, flag = 0; i < count; ++i) {
        if (i % 1000 == 0) usleep(3000); /* for the rate of the counter to be measured */
        const long long before = now();
        MPI_Comm_test_inter(MPI_COMM_WORLD, &flag);
        printf("%lld %lld\n", before, now());
    }
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc > 2 && strcmp(argv[1], "clock") == 0) {
        print_times_around_calls(atoi(argv[2]));
    } else {
        argc > 2 ? pass_on(atoi(argv[2])) : argc > 1 ? use_requests() : do_one_of_each();
    }
    if (argc > 1 && strcmp(argv[1], "crash") == 0 && rank == 0) raise(SIGKILL);
    MPI_Finalize();
    if (rank == 0) puts("done");
}
