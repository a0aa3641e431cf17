/* Ranks die while they use windows. */
#include <poll.h>
#include <sys/mman.h>

#include "mortal.h"

enum Flavor { allocated, created, created_over_mpi_memory, dynamic, flavor_count };
enum { cells = 24000, short_cells = 4, atomic_cells = 512, steps = 12, most_ranks = 16, poison = -7 };

static MPI_Win window;
static double* part;
static double* own_memory[flavor_count];
static MPI_Aint bases[most_ranks];
static double out[cells], in[cells];

static MPI_Aint at(int target, int cell) { return bases[target] + cell * (MPI_Aint)sizeof(double); }
static int length_in(int step) { return step % 3 == 2 ? cells : short_cells; }

static int make_window(enum Flavor flavor) {
    static double private_memory[2][cells];
    if (!own_memory[created]) {
        own_memory[created] = private_memory[0];
        own_memory[dynamic] = private_memory[1];
        MPI_Alloc_mem(sizeof out, MPI_INFO_NULL, &own_memory[created_over_mpi_memory]);
    }
    memset(bases, 0, sizeof bases);
    part = own_memory[flavor];
    if (part) fill(part, cells, 0);
    const int code = flavor == allocated ? MPI_Win_allocate(sizeof out, 1, MPI_INFO_NULL, comm, &part, &window)
                     : flavor == dynamic ? MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window)
                                         : MPI_Win_create(part, sizeof out, 1, MPI_INFO_NULL, comm, &window);
    if (code == MPI_SUCCESS) MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    return code;
}

static int attach_part(void) {
    MPI_Aint base;
    MPI_Win_attach(window, part, sizeof out);
    MPI_Get_address(part, &base);
    return MPI_Allgather(&base, 1, MPI_AINT, bases, 1, MPI_AINT, comm);
}

static int put(int target, int first, int count) {
    return MPI_Put(out + first, count, MPI_DOUBLE, target, at(target, first), count, MPI_DOUBLE, window);
}

static int get(int target, int first, int count) {
    return MPI_Get(in + first, count, MPI_DOUBLE, target, at(target, first), count, MPI_DOUBLE, window);
}

static int add(const double* operand, int target) {
    return MPI_Get_accumulate(operand, atomic_cells, MPI_DOUBLE, in, atomic_cells, MPI_DOUBLE, target, at(target, 0),
                              atomic_cells, MPI_DOUBLE, MPI_SUM, window);
}

static MPI_Group group_of(int member) {
    MPI_Group all, one;
    MPI_Comm_group(comm, &all);
    MPI_Group_incl(all, 1, &member, &one);
    MPI_Group_free(&all);
    return one;
}

static int with_fences(int step) {
    const int count = length_in(step);
    TRY(MPI_Win_fence(0, window));
    fill(out, count, step + rank + 1);
    WORKS(put(right, 0, count));
    TRY(MPI_Win_fence(0, window));
    CHECK(all_are(part, count, step + left + 1));
    WORKS(get(right, 0, count));
    TRY(MPI_Win_fence(0, window));
    CHECK(all_are(in, count, step + rank + 1));
    return 1;
}

static int with_posts(int step) {
    const int count = length_in(step);
    MPI_Group origin = group_of(left), target = group_of(right);
    const int began = went_well(MPI_Win_post(origin, 0, window)) && went_well(MPI_Win_start(target, 0, window));
    MPI_Group_free(&origin);
    MPI_Group_free(&target);
    if (!began) return 0;
    fill(out, count, step + rank + 1);
    WORKS(put(right, 0, count));
    TRY(MPI_Win_complete(window));
    for (int ended = 0; step % 2 == 1 && !ended;) TRY(MPI_Win_test(window, &ended));
    if (step % 2 == 0) TRY(MPI_Win_wait(window));
    CHECK(all_are(part, count, step + left + 1));
    return 1;
}

/* In two halves, so that a record is torn if its writer dies between them. */
static int update_record(int target, int first, int count) {
    WORKS(get(target, first, count));
    TRY(MPI_Win_flush(target, window));
    CHECK(all_are(in + first, count, in[first]));
    fill(out + first, count, in[first] + 1);
    WORKS(put(target, first, count / 2));
    WORKS(put(target, first + count / 2, count / 2));
    return 1;
}

static int with_locks(int step) {
    const int target = step % 2;
    TRY(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window));
    const int updated = update_record(target, 0, target == 0 ? short_cells : cells);
    const int code = MPI_Win_unlock(target, window);
    if (!updated) FAILS(code);
    return went_well(code);
}

static int with_ranges(int step) {
    const int count = step % 2 == 0 ? short_cells : 2000, first = step % 2 * short_cells;
    const MPI_Aint bytes = count * sizeof(double);
    TRY(MPIX_Win_lock_range(MPI_LOCK_EXCLUSIVE, 0, at(0, first), bytes, window));
    const int updated = update_record(0, first, count);
    const int code = MPIX_Win_unlock_range(0, at(0, first), bytes, window);
    if (!updated) FAILS(code);
    return went_well(code);
}

/* An update of this length is done under one latch. */
static int with_accumulates(int step) {
    fill(out, atomic_cells, 1);
    TRY(MPI_Win_lock_all(0, window));
    WORKS(add(out, step % size));
    TRY(MPI_Win_unlock_all(window));
    CHECK(all_are(in, atomic_cells, in[0]));
    return 1;
}

static int with_requests(int step) {
    const int count = length_in(step);
    MPI_Request request;
    fill(out, count, step + 1);
    TRY(MPI_Win_lock_all(0, window));
    WORKS(put(right, 0, count));
    const int flushed = went_well(MPI_Win_flush_all(window));
    WORKS(MPI_Rget(in, count, MPI_DOUBLE, right, at(right, 0), count, MPI_DOUBLE, window, &request));
    TRY(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(flushed && all_are(in, count, step + 1));
    return went_well(MPI_Win_unlock_all(window));
}

static int (*const styles[])(int) = {with_fences, with_posts, with_locks, with_ranges, with_accumulates, with_requests};
enum { style_count = sizeof styles / sizeof *styles };

static void free_failed_window(void) {
    FAILS(MPI_Win_free(&window));
    CHECK(window == MPI_WIN_NULL);
}

static void poison_memory(void) {
    for (int each = created; each < flavor_count; ++each) fill(own_memory[each], cells, poison);
    fill(in, cells, poison);
}

static void find_no_late_access(void) {
    for (int each = created; each < flavor_count; ++each) CHECK(all_are(own_memory[each], cells, poison));
    CHECK(all_are(in, cells, poison));
}

static int use_a_window(unsigned turn) {
    const enum Flavor flavor = turn / style_count % flavor_count;
    int all_well = went_well(make_window(flavor));
    if (all_well) {
        if (flavor == dynamic) all_well = went_well(attach_part());
        for (int step = 0; all_well && step < steps; ++step) all_well = styles[turn % style_count](step);
        const int code = MPI_Win_free(&window);
        CHECK(window == MPI_WIN_NULL);
        if (!all_well) FAILS(code);
        all_well = went_well(code);
    }
    if (!all_well) poison_memory();
    return all_well;
}

static void random_deaths(void) { work_amid_deaths(use_a_window, find_no_late_access, style_count); }

/* Of the deaths above, many fall in the making and freeing of windows. */
static void deaths_in_epochs(void) {
    while (size > 2) {
        const int victim = rand_r(&seed) % size, delay = 1 + rand_r(&seed) % 5000, style = rand_r(&seed) % style_count;
        const enum Flavor flavor = rand_r(&seed) % flavor_count;
        WORKS(make_window(flavor));
        if (flavor == dynamic) WORKS(attach_part());
        CHECK(styles[style](0));
        meet(comm);
        if (rank == victim) die_in(delay);
        for (int step = 1; styles[style](step);) ++step;
        free_failed_window();
        poison_memory();
        shrink();
        find_no_late_access();
    }
}

static void begin_with_window(void) {
    WORKS(make_window(seed % dynamic));
    meet(comm);
}

static void holder_dies(void) {
    begin_with_window();
    if (rank == 1) WORKS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window));
    meet(comm);
    if (rank == 1) die_in(30000), pause();
    FAILS(rank == 0 ? MPI_Win_lock_all(0, window) : MPIX_Win_lock_range(MPI_LOCK_SHARED, 0, 8, 8, window));
    FAILS(MPI_Win_fence(0, window));
    FAILS(MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window));
    free_failed_window();
}

static void on_fault(void (*handler)(int)) { sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler}, NULL); }

static void linger_and_die(int unused) {
    poll(NULL, 0, 50);
    die(unused);
}

/* Its operand ends in a page that it may not read. The others meanwhile spin on the latch. */
static void updater_dies_in_latch(void) {
    begin_with_window();
    WORKS(MPI_Win_lock_all(0, window));
    meet(comm);
    if (rank == 0) {
        const size_t page = getpagesize();
        char* pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        fill((double*)pages, page / sizeof(double), 1);
        mprotect(pages + page, page, PROT_NONE);
        on_fault(linger_and_die);
        add((double*)(pages + page) - atomic_cells / 2, 1);
    }
    fill(out, atomic_cells, 1);
    for (WORKS(add(out, 1)); went_well(MPI_Win_flush(1, window)); WORKS(add(out, 1)))
        CHECK(all_are(in, atomic_cells, in[0]));
    FAILS(MPI_Win_unlock_all(window));
    free_failed_window();
}

/* A loop on MPI_Win_sync ends, and MPI_Win_free needs no call of the other survivors. */
static void awaited_rank_dies(void) {
    begin_with_window();
    WORKS(MPI_Win_lock_all(0, window));
    meet(comm);
    if (rank == 2) die(0);
    if (rank == 1) WORKS(MPI_Recv(NULL, 0, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE));
    while (went_well(MPI_Win_sync(window))) continue;
    free_failed_window();
    if (rank == 0) WORKS(MPI_Send(NULL, 0, MPI_INT, 1, 0, comm));
}

static char* guarded_page;

static void hold_up(int unused) {
    (void)unused;
    poll(NULL, 0, 200);
    mprotect(guarded_page, getpagesize(), PROT_READ);
}

/* A page fault keeps rank 1 in the middle of a put until long after the death. */
static void slow_origin_outlives_loss(void) {
    const size_t page = getpagesize();
    char* pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    guarded_page = pages + page;
    mprotect(guarded_page, page, PROT_NONE);
    WORKS(make_window(created_over_mpi_memory));
    WORKS(MPI_Win_lock_all(0, window));
    meet(comm);
    if (rank == 2) die_in(50000), pause();
    on_fault(hold_up);
    if (rank == 1) WORKS(MPI_Put(pages, 2 * page, MPI_BYTE, 0, 0, 2 * page, MPI_BYTE, window));
    while (went_well(MPI_Win_sync(window))) continue;
    free_failed_window();
    poison_memory();
    shrink();
    find_no_late_access();
}

/* A survivor may still store into the part of one that has freed the window. */
static void shared_part_outlives_free(void) {
    double* theirs;
    WORKS(MPI_Win_allocate_shared(sizeof out, 1, MPI_INFO_NULL, comm, &part, &window));
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    MPI_Win_shared_query(window, 0, &(MPI_Aint){0}, &(int){0}, &theirs);
    meet(comm);
    if (rank == 2) die(0);
    FAILS(MPI_Win_fence(0, window));
    MPI_Win next = MPI_WIN_NULL;
    if (rank == 0) {
        free_failed_window();
        WORKS(MPI_Win_allocate_shared(3 * sizeof out, 1, MPI_INFO_NULL, MPI_COMM_SELF, &part, &next));
    }
    shrink();
    if (rank == 1) fill(theirs, cells, poison), free_failed_window();
    WORKS(MPI_Barrier(comm));
    if (rank == 0) CHECK(all_are(part, 3 * cells, 0)), MPI_Win_free(&next);
}

/* Neither a death elsewhere nor the revocation of its communicator harms a window. */
static void outsider_dies(void) {
    MPI_Comm all = comm;
    const int is_outsider = rank == 0;
    WORKS(MPI_Comm_split(all, is_outsider, 0, &comm));
    find_place();
    WORKS(make_window(seed % dynamic));
    meet(all);
    if (is_outsider) die(0);
    FAILS(MPI_Barrier(all));
    MPIX_Comm_revoke(comm);
    for (int step = 0; step < steps; ++step) CHECK(with_fences(step));
    WORKS(MPI_Win_free(&window));
    MPI_Comm_free(&all);
}

/* One rank revokes the communicator while the others may be anywhere in the making of a window. */
static void revoked_in_creation(void) {
    for (int turn = 0; turn < 30; ++turn) {
        const int revokes = rank == turn % size;
        if (revokes && turn % 2 == 0) usleep(turn * 20), MPIX_Comm_revoke(comm);
        int code = make_window(turn % dynamic);
        if (revokes) MPIX_Comm_revoke(comm);
        if (code == MPI_SUCCESS) {
            MPI_Win_fence(0, window);
            code = MPI_Win_free(&window);
            CHECK(window == MPI_WIN_NULL);
        }
        CHECK(code == MPI_SUCCESS || class_of(code) == MPIX_ERR_REVOKED);
        shrink();
    }
}

int main(int argc, char** argv) {
    static const struct Scene scenes[] = {{"random", random_deaths},
                                          {"epochs", deaths_in_epochs},
                                          {"slow", slow_origin_outlives_loss},
                                          {"holder", holder_dies},
                                          {"latch", updater_dies_in_latch},
                                          {"awaited", awaited_rank_dies},
                                          {"shared", shared_part_outlives_free},
                                          {"outsider", outsider_dies},
                                          {"revoked", revoked_in_creation}};
    return play(argc, argv, scenes);
}
