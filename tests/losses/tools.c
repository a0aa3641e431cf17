/* Jobs that lose ranks, for the tools to watch. */
#include "mortal.h"

enum { cells = 20000 };

static double out[cells], in[cells];

/* Ranks 0 and 2 die, with messages on their way to them. */
static void lose_two(void) {
    meet(comm);
    if (rank == 0 || rank == 2) die_in(20000), pause();
    for (int lost = 0; lost <= 2; lost += 2) FAILS(MPI_Ssend(out, cells, MPI_DOUBLE, lost, 0, comm));
    shrink();
    MPI_Comm_set_name(comm, "survivors");
}

static void deadlock(void) {
    lose_two();
    if (rank == 0) MPI_Recv(in, 1, MPI_DOUBLE, 1, 0, comm, MPI_STATUS_IGNORE);
    MPIX_Comm_agree(comm, &(int){1});
}

/* The snapshots have begun when rank 0 dies. */
static void deadlock_before_death(void) {
    if (rank == 0) die_in(900000);
    MPI_Recv(in, 1, MPI_DOUBLE, rank == 1 ? 2 : 1, 0, comm, MPI_STATUS_IGNORE);
}

/* The others wait in an agreement, and then in MPI_Finalize. */
static void slow_survivor(void) {
    lose_two();
    if (rank == 1) usleep(1600000);
    meet(comm);
    if (rank == 0) usleep(1600000);
}

static int exchange(unsigned turn) {
    const int count = turn % 3 == 0 ? cells : 1;
    MPI_Request requests[3];
    double sum = 0, one = 1;
    fill(out, count, left + 1);
    WORKS(MPI_Irecv(in, count, MPI_DOUBLE, right, 0, comm, &requests[0]));
    WORKS(MPI_Isend(out, count, MPI_DOUBLE, left, 0, comm, &requests[1]));
    WORKS(MPI_Iallreduce(&one, &sum, 1, MPI_DOUBLE, MPI_SUM, comm, &requests[2]));
    int all_well = 1;
    for (int index = 2; index >= 0; --index) {
        int code = MPI_SUCCESS;
        for (int done = 0; !done;) code = MPI_Test(&requests[index], &done, MPI_STATUS_IGNORE);
        if (code != MPI_SUCCESS) all_well = 0, MPIX_Comm_revoke(comm);
    }
    if (all_well) CHECK(sum == size && all_are(in, count, rank + 1));
    return all_well;
}

static void nothing(void) {}

static void random_deaths(void) { work_amid_deaths(exchange, nothing, 3); }

/* Requests that are interrupted, fail and are revoked; messages that nobody receives; and a nonblocking shrink. */
static void recover(void) {
    MPI_Request wildcard, never_matched, unreceived, shrinking;
    MPI_Comm smaller;
    WORKS(MPI_Irecv(in, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 1, comm, &wildcard));
    WORKS(MPI_Irecv(in + 1, 1, MPI_DOUBLE, right, 2, comm, &never_matched));
    WORKS(MPI_Isend(out, 1, MPI_DOUBLE, right, 3, comm, &unreceived));
    meet(comm);
    if (rank == 0) die_in(20000), pause();
    int code = MPI_SUCCESS;
    while (code == MPI_SUCCESS) code = MPI_Test(&wildcard, &(int){0}, MPI_STATUS_IGNORE);
    CHECK(class_of(code) == MPIX_ERR_PROC_FAILED_PENDING);
    FAILS(MPI_Bcast(in + 2, 1, MPI_DOUBLE, 0, comm));
    FAILS(MPIX_Comm_agree(comm, &(int){1}));
    MPIX_Comm_revoke(comm);
    CHECK(class_of(MPI_Wait(&wildcard, MPI_STATUS_IGNORE)) == MPIX_ERR_REVOKED);
    CHECK(MPI_Wait(&never_matched, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    MPI_Wait(&unreceived, MPI_STATUS_IGNORE);
    WORKS(MPIX_Comm_ishrink(comm, &smaller, &shrinking));
    WORKS(MPI_Wait(&shrinking, MPI_STATUS_IGNORE));
    MPI_Comm_free(&comm);
    comm = smaller;
    find_place();
    CHECK(exchange(0));
}

static void die_in_finalize(void) {
    meet(comm);
    if (rank == (int)seed % size) die_in(1 + seed * 7919 % 1500);
}

int main(int argc, char** argv) {
    static const struct Scene scenes[] = {{"deadlock", deadlock},  {"deadlock_first", deadlock_before_death},
                                          {"slow", slow_survivor}, {"random", random_deaths},
                                          {"recover", recover},    {"finalize", die_in_finalize}};
    return play(argc, argv, scenes);
}
