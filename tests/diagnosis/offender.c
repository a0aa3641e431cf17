/* usage: offender SCENE [VARIANT]. Misuses collectives, windows and files; with the variant "sound" it does not. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

static int rank, size;
static int in[16], out[16], cells[16];
static const char* variant = "";

static int is(const char* name) { return strcmp(variant, name) == 0; }
static void finish(MPI_Request* request) { MPI_Wait(request, MPI_STATUS_IGNORE); }

/* The last rank has another type in the call that the variant names. */
static MPI_Datatype type_for(const char* call) { return is(call) && rank == size - 1 ? MPI_FLOAT : MPI_INT; }

static void collective_types(void) {
    const int ones[] = {1, 1, 1}, places[] = {0, 1, 2}, periodic = 0;
    MPI_Request request;
    MPI_Comm line;
    MPI_Bcast(in, 2, type_for("Bcast"), 0, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, out, 2, type_for("Allreduce"), MPI_SUM, WORLD);
    MPI_Gatherv(in, 1, type_for("Gatherv"), out, ones, places, MPI_INT, 0, WORLD);
    MPI_Scatter(in, 1, MPI_INT, out, 1, type_for("Scatter"), 0, WORLD);
    MPI_Alltoall(in, 1, MPI_INT, out, 1, type_for("Alltoall"), WORLD);
    MPI_Iscan(in, out, 1, type_for("Iscan"), MPI_SUM, WORLD, &request);
    finish(&request);
    MPI_Cart_create(WORLD, 1, &size, &periodic, 0, &line);
    MPI_Neighbor_allgather(in, 1, MPI_INT, out, 1, type_for("Neighbor_allgather"), line);
    MPI_Comm_free(&line);
}

static void collective_buffers(void) {
    MPI_Request request;
    MPI_Iallreduce(in, out, 4, MPI_INT, MPI_SUM, WORLD, &request);
    in[is("modified") ? 3 : 4]++;
    MPI_Scan(MPI_IN_PLACE, is("overlap") ? out + 3 : out + 4, 1, MPI_INT, MPI_SUM, WORLD);
    finish(&request);
    MPI_Bcast_init(in, 4, MPI_INT, 0, WORLD, MPI_INFO_NULL, &request);
    for (int round = 0; round < 2; ++round) {
        in[0]++;
        MPI_Start(&request);
        if (is("restarted") && round == 1) in[0]++;
        finish(&request);
    }
    MPI_Request_free(&request);
}

static MPI_Win open_window(void) {
    MPI_Win window;
    int* base;
    if (getenv("ALLOCATED"))
        MPI_Win_allocate(sizeof cells, sizeof *cells, MPI_INFO_NULL, WORLD, &base, &window);
    else
        MPI_Win_create(cells, sizeof cells, sizeof *cells, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_set_name(window, "cells");
    return window;
}

static void put(int displacement, MPI_Win window) { MPI_Put(in, 1, MPI_INT, 0, displacement, 1, MPI_INT, window); }

static void locks(void) {
    MPI_Win window = open_window();
    MPI_Request request;
    if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
        MPI_Put(in, 2, MPI_INT, 0, 0, 2, is("types") ? MPI_FLOAT : MPI_INT, window);
        if (!is("put_modified")) MPI_Win_flush_local(0, window);
        in[0]++;
        if (!is("conflict")) MPI_Win_flush(0, window);
        MPI_Get(out, 2, MPI_INT, 0, 1, 2, MPI_INT, window);
        out[is("get_modified") ? 1 : 2]++;
        MPI_Fetch_and_op(in, is("overlap") ? out : out + 2, MPI_INT, 0, 4, MPI_SUM, window);
        MPI_Rput(in + 1, 1, MPI_INT, 0, 5, 1, MPI_INT, window, &request);
        if (is("request_modified")) in[1]++;
        finish(&request);
        in[1]++;
        MPI_Rget(out + 4, 1, MPI_INT, 0, 6, 1, MPI_INT, window, &request);
        finish(&request);
        put(6, window);
        MPI_Win_unlock(0, window);
        out[0]++;
    }
    MPI_Win_free(&window);
}

static void fences(void) {
    MPI_Win window = open_window();
    MPI_Win_fence(MPI_MODE_NOPRECEDE | (is("NOPUT") ? MPI_MODE_NOPUT : 0), window);
    if (rank > 0) put(is("conflict") ? 1 : rank, window);
    MPI_Accumulate(in, 1, MPI_INT, 0, 8, 1, MPI_INT, MPI_SUM, window);
    MPI_Get(out, 1, MPI_INT, 0, 9, 1, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSTORE, window);
    if (is("NOPRECEDE") && rank == 1) put(0, window);
    if (is("NOSTORE") && rank == 1) cells[0]++;
    MPI_Win_fence(MPI_MODE_NOPRECEDE | MPI_MODE_NOSTORE | (is("NOSUCCEED") && rank == 1 ? MPI_MODE_NOSUCCEED : 0),
                  window);
    if (is("unmatched") && rank == 0) MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

static void exposure(void) {
    MPI_Win window = open_window();
    MPI_Group all, others;
    MPI_Comm_group(WORLD, &all);
    rank == 0 ? MPI_Group_excl(all, 1, &rank, &others) : MPI_Group_incl(all, 1, (int[]){0}, &others);
    if (rank == 0) MPI_Win_post(others, is("NOPUT") ? MPI_MODE_NOPUT : 0, window);
    MPI_Barrier(WORLD);
    if (rank > 0) {
        MPI_Win_start(others, is("NOCHECK") ? MPI_MODE_NOCHECK : 0, window);
        put(is("conflict") ? 1 : rank, window);
        MPI_Win_complete(window);
        in[0]++;
    }
    for (int done = rank > 0; !done;) MPI_Win_test(window, &done);
    MPI_Group_free(&others);
    MPI_Group_free(&all);
    MPI_Win_free(&window);
}

static void files(void) {
    MPI_File file;
    MPI_Request request;
    MPI_File_open(WORLD, getenv("FILE"), MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write(file, in, 4, MPI_FLOAT, MPI_STATUS_IGNORE);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_iwrite(file, in, 4, is("types") ? MPI_FLOAT : MPI_INT, &request);
    if (is("modified")) in[3]++;
    MPI_File_read_at(file, 8, is("overlap") ? in : out, 1, MPI_INT, MPI_STATUS_IGNORE);
    finish(&request);
    MPI_File_write_all_begin(file, in, 4, MPI_INT);
    if (is("split")) in[3]++;
    MPI_File_write_all_end(file, in, MPI_STATUS_IGNORE);
    in[3]++;
    MPI_File_close(&file);
}

/* In the sound variant rank 2 waits for the word that rank 1's message has been received. */
static void wildcards(void) {
    if (rank == 2 && is("sound")) MPI_Recv(out, 1, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
    if (rank > 0) MPI_Send(in, 1, MPI_INT, 0, 0, WORLD);
    for (int message = 0; rank == 0 && message < 2; ++message) {
        MPI_Recv(out, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
        if (is("sound") && message == 0) MPI_Send(in, 1, MPI_INT, 2, 1, WORLD);
    }
}

static void lone_constructor(void) {
    if (rank == 0) open_window();
}

static void unreceived(void) {
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    if (rank == 0) MPI_Send(in, 2, MPI_INT, 1, 7, WORLD);
    if (rank == 0 && is("more")) MPI_Send(in, 1, MPI_INT, 2, 8, copy);
    MPI_Barrier(copy);
    MPI_Comm_free(&copy);
}

static void harmless(void) {
    MPI_Request request;
    if (is("request") && rank == 1) MPI_Irecv(in, 1, MPI_INT, 0, 0, WORLD, &request);
    if (is("collective") && rank == 1) MPI_Reduce(in, out, 1, MPI_INT, MPI_SUM, 0, WORLD);
    if (is("stride") && rank == 1) {
        MPI_Datatype column;
        MPI_Type_create_hvector(2, 1, 3, MPI_INT, &column);
        MPI_Type_free(&column);
    }
    if (is("epoch") || is("assertion")) {
        MPI_Win window = open_window();
        MPI_Win_fence(0, window);
        if (rank == 1) put(0, window);
        if (is("assertion")) MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
        MPI_Win_free(&window);
    }
}

static MPI_Win expose(int* memory) {
    int local = 0;
    MPI_Win window;
    MPI_Win_create(memory ? memory : &local, sizeof local, 1, MPI_INFO_NULL, WORLD, &window);
    return window;
}

static void addresses(void) {
    int local = 0;
    MPI_Win window = expose(is("dead") ? NULL : &local);
    MPI_Win_free(&window);

    MPI_Datatype pair;
    MPI_Request request;
    const MPI_Aint second = is("unmapped") ? (MPI_Aint)1 << 60 : is("misaligned") ? 1 : 4;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, second}, (MPI_Datatype[]){MPI_CHAR, MPI_INT}, &pair);
    MPI_Type_commit(&pair);
    MPI_Irecv(in, 1, pair, 0, 0, WORLD, &request);
    MPI_Send(NULL, 0, MPI_CHAR, 0, 0, WORLD);
    is("freed") ? MPI_Request_free(&request) : MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Type_free(&pair);
}

/* The call that the variant names gets one more item than its buffer holds. */
static int count_for(const char* call) { return is(call) ? 3 : 2; }

static void overruns(void) {
    int* pair = calloc(2, sizeof *pair);
    MPI_Win window = open_window();
    MPI_Sendrecv(pair, count_for("Send"), MPI_INT, 0, 0, out, 4, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(in, count_for("Recv"), MPI_INT, 0, 0, pair, 4, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce(in, pair, count_for("Allreduce"), MPI_INT, MPI_SUM, WORLD);
    MPI_Reduce(pair, out, count_for("Reduce"), MPI_INT, MPI_SUM, 0, WORLD);
    MPI_Win_fence(0, window);
    MPI_Get(pair, count_for("Get"), MPI_INT, 0, 0, count_for("Get"), MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    free(pair);
}

#define SCENE(name) \
    { #name, name }
static const struct {
    const char* name;
    void (*play)(void);
} scenes[] = {SCENE(collective_types), SCENE(collective_buffers), SCENE(locks),
              SCENE(fences),           SCENE(exposure),           SCENE(files),
              SCENE(wildcards),        SCENE(lone_constructor),   SCENE(unreceived),
              SCENE(harmless),         SCENE(addresses),          SCENE(overruns)};

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    if (argc > 2) variant = argv[2];
    int played = 0;
    for (size_t index = 0; index < sizeof scenes / sizeof *scenes; ++index)
        if (strcmp(scenes[index].name, argv[1]) == 0) scenes[index].play(), played = 1;
    MPI_Finalize();
    return played ? 0 : 2;
}
