// scenes ACTION...: rank 0 does the actions in turn, and prints what it saw. Each other rank sends it 20 messages.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { each_sends = 20 };

static int size;

static void receive(int tag) {
    MPI_Status status;
    for (int i = 0; i < each_sends * (size - 1); ++i) {
        MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &status);
        printf("%d", status.MPI_SOURCE);
    }
}

static void fail_polls(void) {
    MPI_Request request;
    int flag;
    MPI_Irecv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, &request);
    for (int i = 0; i < 500; ++i) {
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
        MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    }
    MPI_Send(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Enough for several of the writer's windows.
static void talk_to_self(void) {
    for (int i = 0; i < 10000; ++i)
        MPI_Sendrecv(NULL, 0, MPI_INT, 0, i, NULL, 0, MPI_INT, MPI_ANY_SOURCE, i, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

// Completes the request that has the index given, while the other is null.
static void wait_any(int active) {
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Ibarrier(MPI_COMM_SELF, &requests[active]);
    MPI_Waitany(2, requests, &active, MPI_STATUS_IGNORE);
}

static void act(const char* action) {
    if (!strcmp(action, "receive")) receive(0);
    if (!strcmp(action, "receive-other-tag")) receive(3);
    if (!strcmp(action, "probe")) MPI_Probe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (!strcmp(action, "poll")) fail_polls();
    if (!strcmp(action, "self")) talk_to_self();
    if (!strcmp(action, "first")) wait_any(0);
    if (!strcmp(action, "second")) wait_any(1);
    if (!strcmp(action, "time")) printf(" %.9f", MPI_Wtime());
    fflush(stdout);
    if (!strcmp(action, "kill")) raise(SIGKILL);
}

int main(int argc, char** argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    srand(getpid());
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; rank > 0 && i < each_sends && !getenv("SILENT"); ++i) {
        usleep(rand() % 300);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    for (int i = 1; rank == 0 && i < argc; ++i) act(argv[i]);
    return MPI_Finalize();
}
