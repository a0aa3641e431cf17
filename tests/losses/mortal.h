/* What the programs of this folder share. Each plays the scene that its first argument names, with the seed that
 * follows, and each survivor then prints "survived". */
#pragma once

#include <mpi-ext.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : give_up(#condition, __LINE__))
#define FAILS(call) CHECK(class_of(call) == MPIX_ERR_PROC_FAILED)
#define WORKS(call) CHECK((call) == MPI_SUCCESS)
/* Leaves a function that tells whether all went well. */
#define TRY(call) \
    if (!went_well(call)) return 0

struct Scene {
    const char* name;
    void (*play)(void);
};

static MPI_Comm comm;
static int rank, size, left, right;
static unsigned seed;

static inline void give_up(const char* condition, int line) {
    fprintf(stderr, "rank %d of %d, line %d: not so: %s\n", rank, size, line, condition);
    MPI_Abort(MPI_COMM_WORLD, 3);
}

static inline int class_of(int code) {
    int error_class = 0;
    MPI_Error_class(code, &error_class);
    return error_class;
}

static inline int went_well(int code) {
    if (code != MPI_SUCCESS) FAILS(code);
    return code == MPI_SUCCESS;
}

static inline void fill(double* cells, int count, double value) {
    for (int cell = 0; cell < count; ++cell) cells[cell] = value;
}

static inline int all_are(const double* cells, int count, double value) {
    while (count > 0 && cells[count - 1] == value) --count;
    return count == 0;
}

static inline void die(int unused) {
    (void)unused;
    raise(SIGKILL);
}

static inline void die_in(int microseconds) {
    signal(SIGALRM, die);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL);
}

static inline void find_place(void) {
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
}

/* Nobody leaves before all have come, though a rank that dies on leaving may fail it for the others. */
static inline void meet(MPI_Comm among) { went_well(MPIX_Comm_agree(among, &(int){1})); }

static inline void shrink(void) {
    MPI_Comm smaller;
    WORKS(MPIX_Comm_shrink(comm, &smaller));
    MPI_Comm_free(&comm);
    comm = smaller;
    find_place();
}

/* One rank after another dies at a random moment of the work, until two are left. Those then work undisturbed.
 * Nobody revokes anything, so each survivor must come to an error by itself. */
static inline void work_amid_deaths(int (*work)(unsigned turn), void (*after_shrink)(void), int turns_at_the_end) {
    while (size > 2) {
        const int victim = rand_r(&seed) % size, delay = 1 + rand_r(&seed) % 12000, before = size;
        unsigned turn = rand_r(&seed);
        if (rank == victim) die_in(delay);
        while (work(turn++)) continue;
        shrink();
        CHECK(size < before);
        after_shrink();
    }
    for (int turn = 0; turn < turns_at_the_end; ++turn) CHECK(work(seed + turn));
}

static inline int play(int argc, char** argv, const struct Scene* scenes) {
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    WORKS(MPIX_Comm_shrink(MPI_COMM_WORLD, &comm));
    MPI_Comm_set_name(comm, "all");
    find_place();
    seed = argc > 2 ? atoi(argv[2]) : 0;
    while (strcmp(scenes->name, argv[1]) != 0) ++scenes;
    scenes->play();
    MPI_Comm_free(&comm);
    WORKS(MPI_Finalize());
    puts("survived");
    return 0;
}
