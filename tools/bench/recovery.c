/* How long a job takes to recover from the death of a rank. It needs three ranks or more, on one machine.
 *
 *     mpicc -O2 recovery.c -o recovery
 *     mpiexec --with-ft ulfm -n 4 ./recovery
 *
 * Rank 0 kills the last rank, for which all others wait in a receive. It prints two times in microseconds, from the
 * kill to the slowest survivor: until that receive has failed, and until a shrunken communicator has done an allreduce.
 */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* It must follow mpi.h. */
#include <mpi-ext.h>

enum { KILLED, KNOWN, WORKING, MOMENTS };
enum { WARM_UPS = 100 };

/* MPI_Wtime need not have one origin in all ranks. */
static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void require(int condition, const char* complaint) {
    if (condition) return;
    fprintf(stderr, "recovery: %s\n", complaint);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static int count_members(MPI_Comm comm) {
    int count = 1;
    return MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS ? count : 0;
}

int main(int argc, char** argv) {
    MPI_Comm comm, survivors;
    int rank, size, world_size, flag = 1, error_class;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    require(size == world_size && size >= 3, "it needs three ranks or more, on one machine");
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);

    const int victim = size - 1;
    int victim_process = getpid();
    MPI_Bcast(&victim_process, 1, MPI_INT, victim, comm);
    for (int round = 0; round < WARM_UPS; ++round) count_members(comm);
    MPIX_Comm_agree(comm, &flag);

    double moments[MOMENTS] = {0};
    if (rank == 0) {
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL); /* for the others to reach their receives */
        moments[KILLED] = microseconds();
        kill(victim_process, SIGKILL);
    }
    MPI_Error_class(MPI_Recv(NULL, 0, MPI_BYTE, rank == victim ? 0 : victim, 0, comm, MPI_STATUS_IGNORE), &error_class);
    moments[KNOWN] = microseconds();
    require(error_class == MPIX_ERR_PROC_FAILED, "the receive did not report the death");
    require(MPIX_Comm_shrink(comm, &survivors) == MPI_SUCCESS, "MPIX_Comm_shrink has failed");
    require(count_members(survivors) == size - 1, "the shrunken communicator does not work");
    moments[WORKING] = microseconds();

    MPI_Allreduce(MPI_IN_PLACE, moments, MOMENTS, MPI_DOUBLE, MPI_MAX, survivors);
    if (rank == 0)
        printf("known %.0f working %.0f\n", moments[KNOWN] - moments[KILLED], moments[WORKING] - moments[KILLED]);
    fflush(stdout);
    return MPI_Finalize();
}
