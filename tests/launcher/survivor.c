/* For a job that tolerates failures. Each rank prints its process id, and all add up their ranks until as many of them
 * as the first argument says are lost. With a second argument they then replace those, on the hosts that it names. */
#define _GNU_SOURCE
#include <mpi-ext.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int size_of(MPI_Comm comm) {
    int size = 0;
    MPI_Comm_size(comm, &size);
    return size;
}

static void report(MPI_Comm comm) {
    int rank = 0, sum = 0;
    MPI_Comm_rank(comm, &rank);
    if (MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm) != MPI_SUCCESS) MPI_Abort(comm, 2);
    if (rank == 0) printf("%d ranks, sum %d\n", size_of(comm), sum);
}

static void join_and_report(MPI_Comm both, int is_child) {
    MPI_Comm merged;
    if (MPI_Intercomm_merge(both, is_child, &merged) != MPI_SUCCESS) MPI_Abort(both, 3);
    report(merged);
}

static MPI_Comm outlast(int losses) {
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    printf("%d\n", (int)getpid());
    while (size_of(comm) > size_of(MPI_COMM_WORLD) - losses) {
        int one = 1, sum = 0;
        while (MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS) usleep(10000);
        MPIX_Comm_revoke(comm);
        MPIX_Comm_shrink(comm, &comm);
    }
    return comm;
}

static void replace(MPI_Comm comm, const char* program, int losses, const char* hosts) {
    MPI_Comm children;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "host", hosts);
    if (MPI_Comm_spawn(program, MPI_ARGV_NULL, losses, info, 0, comm, &children, MPI_ERRCODES_IGNORE) != MPI_SUCCESS)
        MPI_Abort(comm, 4);
    MPI_Info_free(&info);
    join_and_report(children, 0);
}

int main(int argc, char** argv) {
    MPI_Comm parents;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&parents);
    if (parents != MPI_COMM_NULL) {
        join_and_report(parents, 1);
    } else {
        MPI_Comm survivors = outlast(atoi(argv[1]));
        report(survivors);
        if (argc > 2) replace(survivors, argv[0], atoi(argv[1]), argv[2]);
    }
    MPI_Finalize();
    return 0;
}
