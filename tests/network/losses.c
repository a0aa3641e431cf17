/* Rank 0 works with one victim after another, until a timer kills it; the last rank looks on. For test_losses.py.
 * usage: network_losses SEED SCENE...   with one scene for each victim, made of these words:
 *     send, receive, put, get   what rank 0 does
 *     short                     in messages of one packet
 *     caller                    the victim makes the connection
 *     stranger                  it dies before any contact
 *     early                     the same, but perhaps within MPI_Init
 *     doomed                    it prints its process id, for the test to kill it
 *     lingering                 a child keeps its sockets open, so that they fall silent as if its host had vanished */
#define _GNU_SOURCE
#include <mpi.h>
/* This needs mpi.h. */
#include <mpi-ext.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    LONG_SIZE = 8 << 20,
    SHORT_SIZE = 1000,
    LONGEST_LIFE_US = 20000,
    LONGEST_START_US = 500000,
    MOST_VICTIMS = 64,
    MARK = 0x5a
};

static const char* scene;
static int rank, survivor_pid;

static int has(const char* word) { return strstr(scene, word) != NULL; }
static int uses_window(void) { return has("put") || has("get"); }
static int message_size(void) { return has("short") ? SHORT_SIZE : LONG_SIZE; }

static void expect(int condition, const char* what) {
    if (condition) return;
    fprintf(stderr, "wrong: %s: %s\n", scene, what);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static char* new_buffer(void) {
    char* buffer = mmap(NULL, LONG_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    expect(buffer != MAP_FAILED, "memory");
    return buffer;
}

static int is_all(const char* buffer, int size, char value) {
    return buffer[0] == value && memcmp(buffer, buffer + 1, size - 1) == 0;
}

static void die(int unused) {
    (void)unused;
    if (has("lingering") && syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) {
        for (int naps = 0; naps < 6000 && kill(survivor_pid, 0) == 0; ++naps) usleep(10000);
        _exit(0);
    }
    raise(SIGKILL);
}

static void die_within(int microseconds) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = die}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1 + rand() % microseconds}, NULL);
}

static MPI_Win open_window(int victim, char* base) {
    MPI_Group world, two;
    MPI_Comm pair;
    MPI_Win window;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 2, (int[]){0, victim}, &two);
    MPI_Comm_create_group(MPI_COMM_WORLD, two, 0, &pair);
    MPI_Win_create(base, base ? LONG_SIZE : 0, 1, MPI_INFO_NULL, pair, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    MPI_Comm_free(&pair);
    MPI_Group_free(&two);
    MPI_Group_free(&world);
    return window;
}

static void be_victim(void) {
    if (has("stranger") || has("early")) raise(SIGKILL);
    char* buffer = new_buffer();
    if (has("caller")) MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Recv(&survivor_pid, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    memset(buffer, MARK, message_size());
    if (uses_window()) open_window(rank, buffer);
    if (has("doomed")) {
        printf("%d\n", (int)getpid());
        fflush(stdout);
    } else {
        die_within(LONGEST_LIFE_US);
    }
    for (;;) {
        if (has("receive"))
            MPI_Send(buffer, message_size(), MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(buffer, message_size(), MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static int take_step(int victim, char* buffer, MPI_Win window) {
    const int size = message_size();
    if (has("send")) return MPI_Send(buffer, size, MPI_BYTE, victim, 0, MPI_COMM_WORLD);
    if (has("receive")) return MPI_Recv(buffer, size, MPI_BYTE, victim, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    const int result = has("put") ? MPI_Put(buffer, size, MPI_BYTE, 1, 0, size, MPI_BYTE, window)
                                  : MPI_Get(buffer, size, MPI_BYTE, 1, 0, size, MPI_BYTE, window);
    const int flushed = MPI_Win_flush(1, window);
    return result != MPI_SUCCESS ? result : flushed;
}

/* Returns the buffer of the step that failed, cleared. */
static char* outlive(int victim) {
    char* buffer = new_buffer();
    MPI_Win window = MPI_WIN_NULL;
    if (has("caller")) MPI_Recv(NULL, 0, MPI_INT, victim, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    int result = MPI_Send(&survivor_pid, 1, MPI_INT, victim, 0, MPI_COMM_WORLD), class = 0;
    if (uses_window()) {
        window = open_window(victim, NULL);
        result = MPI_Win_lock_all(0, window);
    }
    while (result == MPI_SUCCESS) {
        result = take_step(victim, buffer, window);
        if (result == MPI_SUCCESS && (has("receive") || has("get")))
            expect(is_all(buffer, message_size(), MARK), "data that was reported as received");
        memset(buffer, 0, message_size());
    }
    MPI_Error_class(result, &class);
    expect(class == MPIX_ERR_PROC_FAILED, "the class of the error");
    if (uses_window()) {
        MPI_Win_unlock_all(window);
        MPI_Win_free(&window);
    }
    return buffer;
}

static void talk_to_other_survivor(int other) {
    static char mine[1 << 20], theirs[sizeof mine];
    for (int size = sizeof mine; size > 0; size /= 4) {
        memset(mine, size % 101 + rank, size);
        expect(MPI_Sendrecv(mine, size, MPI_BYTE, other, 0, theirs, size, MPI_BYTE, other, 0, MPI_COMM_WORLD,
                            MPI_STATUS_IGNORE) == MPI_SUCCESS &&
                   is_all(theirs, size, (char)(size % 101 + other)),
               "a message between survivors");
    }
}

int main(int argc, char** argv) {
    const int last = argc - 1;
    rank = atoi(getenv("PMI_RANK"));
    srand(atoi(argv[1]) * MOST_VICTIMS + rank);
    scene = rank == 0 || rank == last ? "" : argv[rank + 1];
    if (has("early")) die_within(LONGEST_START_US);
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    survivor_pid = getpid();
    for (int victim = 1; victim < last; ++victim) {
        scene = argv[victim + 1];
        if (rank == victim) be_victim();
        if (rank == last) talk_to_other_survivor(0);
        if (rank != 0) continue;
        char* buffer = outlive(victim);
        talk_to_other_survivor(last);
        expect(is_all(buffer, message_size(), 0), "a buffer was written to after its call had failed");
        munmap(buffer, LONG_SIZE);
    }
    MPI_Finalize();
    if (rank == 0) puts("survived");
    return 0;
}
