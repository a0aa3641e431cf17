/* Five ranks, of which rank 3 is late to one thing after another. The tests find the lines that wait by their marks.
 * With an argument, rank 3 is late only to a message, which the others pass on to each other. */
#include <mpi.h>
#include <unistd.h>

enum { late = 3, ranks = 5, long_message = 1 << 20 };
static int rank;
static char bytes[long_message];

static void delay(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == late) usleep(250000);
}

static void pass_along(void) {
    if (rank == late) usleep(1000000);
    if (rank != late) MPI_Recv(bytes, 1, MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank != late - 1) MPI_Send(bytes, 1, MPI_CHAR, (rank + 1) % ranks, 0, MPI_COMM_WORLD);
}

static void wait_for_messages(void) {
    MPI_Request requests[ranks];
    MPI_Status statuses[ranks];
    delay();
    for (int from = 0; rank == 0 && from < ranks; ++from)
        MPI_Irecv(bytes + from, 1, MPI_CHAR, from, 0, MPI_COMM_WORLD, &requests[from]);
    MPI_Send(bytes + ranks, 1, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    if (rank == 0) MPI_Waitall(ranks, requests, statuses); /* waits */

    delay();
    if (rank == late) MPI_Send(bytes, 1, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    if (rank == 1) MPI_Probe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, statuses); /* waits */
    if (rank == 1) MPI_Recv(bytes, 1, MPI_CHAR, late, 0, MPI_COMM_WORLD, statuses);

    delay();
    if (rank == 1) MPI_Ssend(bytes, 1, MPI_CHAR, late, 0, MPI_COMM_WORLD);           /* waits */
    if (rank == 2) MPI_Send(bytes, long_message, MPI_CHAR, late, 0, MPI_COMM_WORLD); /* waits */
    for (int from = 1; rank == late && from <= 2; ++from)
        MPI_Recv(bytes, long_message, MPI_CHAR, from, 0, MPI_COMM_WORLD, statuses);
}

static void wait_in_collectives(void) {
    const int dimension = ranks, period = 0;
    MPI_Comm made;
    MPI_Group group;
    MPI_Request request;
    MPI_Win window;
    delay();
    MPI_Cart_create(MPI_COMM_WORLD, 1, &dimension, &period, 0, &made); /* waits */
    MPI_Comm_free(&made);
    delay();
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &made); /* waits */
    MPI_Comm_free(&made);
    MPI_Comm_group(MPI_COMM_WORLD, &group);
    delay();
    MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &made); /* waits */
    MPI_Comm_free(&made);
    MPI_Group_free(&group);
    delay();
    MPI_Bcast(bytes, 1, MPI_CHAR, late, MPI_COMM_WORLD); /* waits */
    delay();
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* waits */
    delay();
    MPI_Win_create(bytes, 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window); /* waits */
    delay();
    MPI_Win_fence(0, window); /* waits */
    delay();
    MPI_Win_free(&window); /* waits */
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc > 1) {
        pass_along();
    } else {
        wait_for_messages();
        wait_in_collectives();
        delay();
    }
    MPI_Finalize(); /* waits */
}
