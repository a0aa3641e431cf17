/* The heat equation on a plate, in a job that loses ranks and replaces them.
 *
 *     mpicc resilient_heat.c -o resilient_heat -lm
 *     mpiexec --with-ft ulfm -n 4 ./resilient_heat [VICTIM...]
 *
 * Each rank owns a strip of rows. Every 100 steps it keeps a checkpoint, and gives a copy to the next rank. The
 * victims, by default rank 1, kill themselves at step 450. The others spawn new ranks, and all go back to the last
 * checkpoint. */
#include <math.h>
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* It must follow mpi.h. */
#include <mpi-ext.h>

#define PI 3.14159265358979323846
#define STEP_RATIO 0.2 /* dt / h^2 */

enum { MOST_RANKS = 64, ROWS = 16, COLUMNS = 256, STEPS = 1000, STEPS_PER_CHECKPOINT = 100, FATAL_STEP = 450 };
enum { MOST_REPAIRS = 10, NONE = -1 };

/* With a halo of one point. */
typedef struct {
    double u[ROWS + 2][COLUMNS + 2];
} Strip;

typedef struct {
    int step; /* NONE in a new rank */
    Strip own, of_previous;
} Checkpoint;

typedef struct {
    MPI_Comm comm;
    int rank, size; /* these outlast the communicator */
    bool is_victim;
    int step;
    Strip strip;
    Checkpoint checkpoint;
} Job;

/* After an error, the revocation wakes those who wait for this rank. Then all survivors get the same answer. */
static bool all_succeeded(MPI_Comm comm, bool succeeded) {
    int flag = succeeded;
    if (!succeeded) MPIX_Comm_revoke(comm);
    return MPIX_Comm_agree(comm, &flag) == MPI_SUCCESS && flag;
}

/* This shape keeps its form under the scheme, and only decays. */
static double exact(const Job* job, int row, int column) {
    const double across = PI / (COLUMNS + 1), down = PI / (job->size * ROWS + 1);
    const double decay = 1 - STEP_RATIO * (4 - 2 * cos(across) - 2 * cos(down)); /* in one step of the scheme */
    return pow(decay, job->step) * sin(across * column) * sin(down * (job->rank * ROWS + row));
}

static bool shift(const Job* job, const void* out, int to, void* in, int from, int bytes) {
    return MPI_Sendrecv(out, bytes, MPI_BYTE, to, 0, in, bytes, MPI_BYTE, from, 0, job->comm, MPI_STATUS_IGNORE) ==
           MPI_SUCCESS;
}

static bool take_step(Job* job) {
    if (job->is_victim && job->step == FATAL_STEP) raise(SIGKILL);
    const int above = job->rank > 0 ? job->rank - 1 : MPI_PROC_NULL;
    const int below = job->rank < job->size - 1 ? job->rank + 1 : MPI_PROC_NULL;
    Strip old = job->strip;
    if (!shift(job, old.u[1], above, old.u[ROWS + 1], below, sizeof old.u[0]) ||
        !shift(job, old.u[ROWS], below, old.u[0], above, sizeof old.u[0]))
        return false;
    for (int i = 1; i <= ROWS; ++i)
        for (int j = 1; j <= COLUMNS; ++j)
            job->strip.u[i][j] +=
                STEP_RATIO * (old.u[i - 1][j] + old.u[i + 1][j] + old.u[i][j - 1] + old.u[i][j + 1] - 4 * old.u[i][j]);
    ++job->step;
    return true;
}

static int next_of(const Job* job, int rank) { return (rank + 1) % job->size; }
static int previous_of(const Job* job, int rank) { return (rank + job->size - 1) % job->size; }

static void start_afresh(Job* job) {
    job->step = 0;
    for (int i = 1; i <= ROWS; ++i)
        for (int j = 1; j <= COLUMNS; ++j) job->strip.u[i][j] = exact(job, i, j);
}

/* A new rank gets its strip from the next rank, and the copy that it is to keep from the previous one. If two
 * neighbours have died together, a strip is gone. */
static bool restore(Job* job) {
    Checkpoint* const checkpoint = &job->checkpoint;
    int steps[MOST_RANKS], step = 0;
    bool is_whole = true;
    if (MPI_Allgather(&checkpoint->step, 1, MPI_INT, steps, 1, MPI_INT, job->comm) != MPI_SUCCESS) return false;
    for (int rank = 0; rank < job->size; ++rank) {
        if (steps[rank] != NONE) step = steps[rank];
        is_whole &= steps[rank] != NONE || steps[next_of(job, rank)] != NONE;
    }
    if (!is_whole) {
        if (job->rank == 0) puts("starting at step 0");
        start_afresh(job);
        return true;
    }

    const int next = next_of(job, job->rank), previous = previous_of(job, job->rank);
    const bool is_new = checkpoint->step == NONE;
    if (!shift(job, &checkpoint->of_previous, steps[previous] == NONE ? previous : MPI_PROC_NULL, &checkpoint->own,
               is_new ? next : MPI_PROC_NULL, sizeof(Strip)) ||
        !shift(job, &checkpoint->own, steps[next] == NONE ? next : MPI_PROC_NULL, &checkpoint->of_previous,
               is_new ? previous : MPI_PROC_NULL, sizeof(Strip)))
        return false;
    if (job->rank == 0) printf("going back to step %d\n", step);
    job->step = checkpoint->step = step;
    job->strip = checkpoint->own;
    return true;
}

static bool find_error(const Job* job, double* error) {
    *error = 0;
    for (int i = 1; i <= ROWS; ++i)
        for (int j = 1; j <= COLUMNS; ++j) {
            const double difference = fabs(job->strip.u[i][j] - exact(job, i, j));
            *error = isnan(difference) ? INFINITY : fmax(*error, difference);
        }
    return MPI_Allreduce(MPI_IN_PLACE, error, 1, MPI_DOUBLE, MPI_MAX, job->comm) == MPI_SUCCESS;
}

/* False on all survivors if a rank has died. A checkpoint replaces the last one only when all have it. */
static bool solve(Job* job, double* error) {
    bool is_well = restore(job);
    do {
        for (int count = 0; is_well && count < STEPS_PER_CHECKPOINT; ++count) is_well = take_step(job);
        Checkpoint fresh = {.step = job->step, .own = job->strip};
        is_well = is_well && shift(job, &fresh.own, next_of(job, job->rank), &fresh.of_previous,
                                   previous_of(job, job->rank), sizeof(Strip));
        if (job->step == STEPS) is_well = is_well && find_error(job, error);
        if (!all_succeeded(job->comm, is_well)) return false;
        if (job->step < STEPS) job->checkpoint = fresh;
    } while (job->step < STEPS);
    return true;
}

/* Revokes it first, since other ranks may be waiting in it. */
static void abandon(MPI_Comm* comm) {
    if (*comm == MPI_COMM_NULL) return;
    MPIX_Comm_revoke(*comm);
    MPI_Comm_free(comm);
}

/* Makes one communicator of old and new ranks, in which the new ones fill the gaps. */
static bool unite(MPI_Comm both, int rank, MPI_Comm* united) {
    MPI_Comm merged;
    if (MPI_Intercomm_merge(both, rank == NONE, &merged) != MPI_SUCCESS) return false;
    int ranks[MOST_RANKS], place;
    MPI_Comm_rank(merged, &place);
    bool is_well = MPI_Allgather(&rank, 1, MPI_INT, ranks, 1, MPI_INT, merged) == MPI_SUCCESS;
    if (is_well && rank == NONE) {
        bool is_taken[MOST_RANKS] = {false};
        for (int each = 0; each <= place; ++each) {
            rank = ranks[each];
            while (ranks[each] == NONE && (rank == NONE || is_taken[rank])) ++rank;
            is_taken[rank] = true;
        }
    }
    is_well = is_well && MPI_Comm_split(merged, 0, rank, united) == MPI_SUCCESS;
    if (!is_well) {
        MPIX_Comm_revoke(merged);
        *united = MPI_COMM_NULL;
    }
    MPI_Comm_free(&merged);
    return is_well;
}

/* A further death may spoil an attempt. The old ranks decide that among themselves, and tell the new by a barrier. */
static void repair(Job* job, const char* program) {
    for (int attempt = 0; attempt < MOST_REPAIRS; ++attempt) {
        MPI_Comm survivors, both, united = MPI_COMM_NULL;
        int count;
        MPIX_Comm_shrink(job->comm, &survivors);
        MPI_Comm_free(&job->comm);
        job->comm = survivors;
        MPI_Comm_size(survivors, &count);
        bool is_well = MPI_Comm_spawn(program, MPI_ARGV_NULL, job->size - count, MPI_INFO_NULL, 0, survivors, &both,
                                      MPI_ERRCODES_IGNORE) == MPI_SUCCESS;
        if (is_well) {
            is_well = unite(both, job->rank, &united);
            if (!is_well) MPIX_Comm_revoke(both);
            MPI_Comm_free(&both);
        }
        if (all_succeeded(survivors, is_well)) {
            MPI_Comm_free(&job->comm);
            job->comm = united;
            if (MPI_Barrier(united) != MPI_SUCCESS) MPIX_Comm_revoke(united);
            return;
        }
        abandon(&united);
    }
    fprintf(stderr, "resilient_heat: cannot replace the lost ranks\n");
    MPI_Abort(job->comm, EXIT_FAILURE);
}

/* A new rank that meets an error cannot know whether the others count on it. If it dies, they do not have to. */
static void join(Job* job, MPI_Comm parent) {
    MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);
    if (!unite(parent, NONE, &job->comm) || MPI_Barrier(job->comm) != MPI_SUCCESS) _Exit(EXIT_FAILURE);
}

/* False if an argument is no rank. */
static bool read_victims(Job* job, int argc, char** argv) {
    job->is_victim = argc == 1 && job->rank == 1;
    for (int index = 1; index < argc; ++index) {
        char* end;
        const long victim = strtol(argv[index], &end, 10);
        if (end == argv[index] || *end != '\0' || victim < 0 || victim >= job->size) return false;
        job->is_victim |= victim == job->rank;
    }
    return true;
}

int main(int argc, char** argv) {
    static Job job;
    MPI_Comm parent;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&parent);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN); /* all that are made from it inherit that */
    if (parent == MPI_COMM_NULL)
        MPIX_Comm_shrink(MPI_COMM_WORLD, &job.comm); /* unlike MPI_Comm_dup, it cannot fail */
    else
        join(&job, parent);
    MPI_Comm_rank(job.comm, &job.rank);
    MPI_Comm_size(job.comm, &job.size);
    job.checkpoint.step = NONE;
    if (parent == MPI_COMM_NULL && (job.size < 2 || job.size > MOST_RANKS || !read_victims(&job, argc, argv))) {
        if (job.rank == 0) fprintf(stderr, "usage: resilient_heat [VICTIM...], with 2 to %d ranks\n", MOST_RANKS);
        MPI_Finalize();
        return EXIT_FAILURE;
    }

    double error = INFINITY;
    while (!solve(&job, &error)) repair(&job, argv[0]);

    /* Only rounding is left. A strip from the wrong step or rank gives an error far above this. */
    const double tolerance = 1e-10;
    if (job.rank == 0)
        printf("%d ranks, %d steps: error %.1e: %s\n", job.size, STEPS, error,
               error <= tolerance ? "correct" : "WRONG");
    MPI_Comm_free(&job.comm);
    MPI_Finalize();
    return error <= tolerance ? EXIT_SUCCESS : EXIT_FAILURE;
}
