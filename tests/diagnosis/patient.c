/* usage: patient SCENE [NUMBER]. Plays one scene, faulty or sound, between MPI_Init and MPI_Finalize. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
enum { MIB = 1 << 20 };

static int rank, size, next, previous, number, value;
static int values[8];
static char large[32 * MIB];

static void receive(int source, int tag) { MPI_Recv(&value, 1, MPI_INT, source, tag, WORLD, MPI_STATUS_IGNORE); }
static void send(int destination, int tag) { MPI_Send(&rank, 1, MPI_INT, destination, tag, WORLD); }

static void compute(int seconds) {
    for (const double end = MPI_Wtime() + seconds; MPI_Wtime() < end;) {
    }
}

static pthread_t start_thread(void* (*work)(void*)) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    return thread;
}

/* Deadlocks. */

static void ring(void) { MPI_Recv(&value, 1, MPI_INT, next, 7, WORLD, MPI_STATUS_IGNORE); /* the ring's receive */ }

static void large_sends(void) { MPI_Send(large, MIB, MPI_BYTE, next, 3, WORLD); }

static void wrong_tag(void) {
    MPI_Comm halo;
    MPI_Comm_split(WORLD, 0, -rank, &halo);
    MPI_Comm_set_name(halo, "halo\033[0m");
    if (rank == 0) MPI_Send(&rank, 1, MPI_INT, 0, 8, halo);
    if (rank == size - 1) MPI_Recv(&value, 1, MPI_INT, size - 1, 9, halo, MPI_STATUS_IGNORE);
}

static void missing_from_barrier(void) { rank == number ? receive(0, 0) : (void)MPI_Barrier(WORLD); }

static void waits(void) {
    MPI_Request requests[2];
    MPI_Irecv(&values[0], 1, MPI_INT, next, 1, WORLD, &requests[0]);
    MPI_Irecv(&values[1], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[1]);
    if (rank == 0) MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Waitany(2, requests, &value, MPI_STATUS_IGNORE);
    if (rank == 2) MPI_Probe(0, 5, WORLD, MPI_STATUS_IGNORE);
    MPI_Ibarrier(WORLD, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

static void crossed_locks(void) {
    MPI_Win window;
    void* base;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &base, &window);
    MPI_Win_set_name(window, "table");
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
    MPI_Barrier(WORLD);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window);
}

static void* idle(void* unused) {
    pause();
    return unused;
}

static void* receive_in_thread(void* unused) {
    MPI_Recv(values, 1, MPI_INT, next, 8, WORLD, MPI_STATUS_IGNORE);
    return unused;
}

static void ring_with_idle_thread(void) { start_thread(idle), ring(); }
static void ring_in_two_threads(void) { start_thread(receive_in_thread), ring(); }

/* Sound jobs that look stuck for `number` seconds. */

static void wait_for_last(void (*delay)(void)) {
    if (rank == size - 1) delay();
    MPI_Barrier(WORLD);
}

static void sleep_a_while(void) { sleep(number); }
static void compute_a_while(void) { compute(number); }
static void sleeps(void) { wait_for_last(sleep_a_while); }
static void computes(void) { wait_for_last(compute_a_while); }

/* Rank 0 reads a line, and rank 1 tells its process before it waits. */
static void reads(void) {
    if (rank == 1) printf("%d\n", getpid());
    if (rank == 0) {
        value = getchar();
        for (int other = 1; other < size; ++other) send(other, 4);
    } else {
        receive(0, 4);
    }
}

/* Rank 1 is stopped inside its receive, with the message that it waits for on its way. */
static void stopped_receiver(void) {
    int process = getpid();
    MPI_Bcast(&process, 1, MPI_INT, 1, WORLD);
    if (rank == 0) {
        sleep(1);
        kill(process, SIGSTOP);
        printf("%d\n", process);
    } else {
        receive(previous, 0);
    }
    send(next, 0);
    if (rank == 0) receive(previous, 0);
}

static void slow_token(void) {
    for (int lap = 0; lap < number; ++lap) {
        if (rank != 0 || lap > 0) receive(previous, 0);
        usleep(700000);
        if (next != 0 || lap < number - 1) send(next, 0);
    }
}

static void* send_after_sleep(void* unused) { return sleep_a_while(), send(next, 7), unused; }
static void* send_after_work(void* unused) { return compute_a_while(), send(next, 7), unused; }

static void served_by(void* (*work)(void*)) {
    const pthread_t thread = start_thread(rank == 0 ? work : send_after_sleep);
    receive(previous, 7);
    pthread_join(thread, NULL);
}
static void sleeping_thread(void) { served_by(send_after_sleep); }
static void working_thread(void) { served_by(send_after_work); }

/* Faults for --check. */

static void exchange(void) {
    for (int round = 0; round < 50; ++round) send(next, 2), receive(previous, 2);
}

static void polled_exchange(void) {
    for (int round = 0; round < 50; ++round) {
        MPI_Request request;
        MPI_Isend(&rank, 1, MPI_INT, next, 0, WORLD, &request);
        for (int done = 0; !done; usleep(100)) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        receive(previous, 0);
    }
}

static MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second) {
    MPI_Datatype pair;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4}, (MPI_Datatype[]){first, second}, &pair);
    MPI_Type_commit(&pair);
    return pair;
}

static void transfer(int count, MPI_Datatype type, int capacity, MPI_Datatype as_type) {
    MPI_Sendrecv(values, count, type, next, 6, large, capacity, as_type, previous, 6, WORLD, MPI_STATUS_IGNORE);
}

static void wrong_type(void) {
    for (int round = 0; round < 3; ++round) transfer(2, MPI_INT, 1, MPI_DOUBLE);
}

static void wrong_mixture(void) {
    MPI_Datatype sent = pair_of(MPI_INT, MPI_FLOAT), received = pair_of(MPI_FLOAT, MPI_INT);
    transfer(2, sent, 2, received);
    MPI_Type_free(&sent);
    MPI_Type_free(&received);
}

static void received_as_bytes(void) { transfer(2, MPI_INT, 8, MPI_BYTE); }

static void overlap(void) {
    MPI_Request requests[2];
    MPI_Irecv(&values[0], 4, MPI_INT, previous, 0, WORLD, &requests[0]);
    MPI_Irecv(&values[3], 4, MPI_INT, previous, 1, WORLD, &requests[1]);
    send(next, 0), send(next, 1);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void modification(void) {
    MPI_Request request;
    MPI_Isend(values, 8, MPI_INT, next, 0, WORLD, &request);
    values[7] = 1;
    MPI_Recv(large, 8, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void leaks(void) {
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    pair_of(MPI_INT, MPI_INT), pair_of(MPI_INT, MPI_INT);
}

static void lost(void) {
    MPI_Request request;
    if (rank == 0) MPI_Isend(values, 2, MPI_INT, 1, 5, WORLD, &request);
}

static void lost_with_communicator(void) {
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    if (rank == 0) MPI_Send(values, 1, MPI_INT, 1, 0, copy);
    if (rank == 1) MPI_Probe(0, 0, copy, MPI_STATUS_IGNORE);
    MPI_Comm_free(&copy);
}

/* Legal uses that come close to those faults. */
static void sound(void) {
    MPI_Datatype mixed = pair_of(MPI_INT, MPI_FLOAT), twice, even;
    MPI_Type_contiguous(2, mixed, &twice);
    MPI_Type_vector(4, 1, 2, MPI_INT, &even);
    MPI_Type_commit(&twice), MPI_Type_commit(&even);
    transfer(2, mixed, 3, twice), transfer(1, MPI_INT, 1, mixed), transfer(2, MPI_2INT, 1, even);
    transfer(0, MPI_INT, 1, MPI_DOUBLE), transfer(1, mixed, 8, MPI_PACKED);

    MPI_Request requests[4];
    MPI_Irecv(&values[0], 1, even, previous, 0, WORLD, &requests[0]);
    MPI_Recv_init(&values[1], 1, even, previous, 1, WORLD, &requests[1]);
    MPI_Start(&requests[1]);
    MPI_Isend(large, 4, MPI_INT, next, 0, WORLD, &requests[2]);
    MPI_Isend(large, 4, MPI_INT, next, 1, WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[1]);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, next, 0, previous, 0, WORLD, MPI_STATUS_IGNORE);

    MPI_Irecv(values, 1, MPI_INT, previous, 9, WORLD, &requests[0]);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

    MPI_Psend_init(large, 2, 2, MPI_INT, next, 0, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(values, 1, 4, MPI_INT, previous, 0, WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready_range(0, 1, requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);

    void* detached;
    MPI_Buffer_attach(large, MIB);
    MPI_Bsend(&value, 1, MPI_INT, next, 0, WORLD);
    ++value, receive(previous, 0);
    MPI_Buffer_detach(&detached, &value);
    MPI_Type_free(&mixed), MPI_Type_free(&twice), MPI_Type_free(&even);
}

/* For --summary: each rank has a window of 16 MiB and touches half, and rank 0 is flooded with 8 MiB. */
static void workload(void) {
    MPI_Win window;
    char* base;
    MPI_Win_allocate((MPI_Aint)16 * MIB, 1, MPI_INFO_NULL, WORLD, &base, &window);
    memset(base, 1, (size_t)8 * MIB);
    for (int message = 0; message < 1024 && rank == 1; ++message) MPI_Send(base, 8192, MPI_BYTE, 0, 0, WORLD);
    MPI_Barrier(WORLD);
    for (int message = 0; message < 1024 && rank == 0; ++message)
        MPI_Recv(base, 8192, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Win_free(&window);
}

/* Leaves a window of `number` times 32 MiB, all touched, to MPI_Finalize. */
static void keep_window(void) {
    MPI_Win window;
    char* base;
    MPI_Win_allocate((MPI_Aint)number * 32 * MIB, 1, MPI_INFO_NULL, WORLD, &base, &window);
    if (number) memset(base, 1, (size_t)number * 32 * MIB);
}

#define SCENE(name) \
    { #name, name }
static const struct {
    const char* name;
    void (*play)(void);
} scenes[] = {SCENE(ring),
              SCENE(large_sends),
              SCENE(wrong_tag),
              SCENE(missing_from_barrier),
              SCENE(waits),
              SCENE(crossed_locks),
              SCENE(ring_with_idle_thread),
              SCENE(ring_in_two_threads),
              SCENE(sleeps),
              SCENE(computes),
              SCENE(reads),
              SCENE(stopped_receiver),
              SCENE(slow_token),
              SCENE(sleeping_thread),
              SCENE(working_thread),
              SCENE(exchange),
              SCENE(polled_exchange),
              SCENE(wrong_type),
              SCENE(wrong_mixture),
              SCENE(received_as_bytes),
              SCENE(overlap),
              SCENE(modification),
              SCENE(leaks),
              SCENE(lost),
              SCENE(lost_with_communicator),
              SCENE(sound),
              SCENE(workload),
              SCENE(keep_window)};

int main(int argc, char** argv) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, getenv("MULTIPLE") ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    number = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    int played = 0;
    for (size_t index = 0; index < sizeof scenes / sizeof *scenes; ++index)
        if (strcmp(scenes[index].name, argv[1]) == 0) scenes[index].play(), played = 1;
    MPI_Finalize();
    return played ? 0 : 2;
}
