// usage: casualty SCENE. Crashes, fails or polls in one way. Tests find lines by the comments at their ends.
#include <mpi.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace mesh {

template <class Cells>
struct Halo {
    void operator()(const Cells& /*cells*/, int count) const {
        int one = 0, all[8];
        MPI_Gather(&one, 1, MPI_INT, all, count, MPI_INT, 0, MPI_COMM_WORLD);  // the gather
    }
};

}  // namespace mesh

namespace {

constexpr int page = 64 << 10;  // on any processor
int rank, value;
int* volatile nowhere;

char* short_buffer(int pages) {
    auto* first = static_cast<char*>(mmap(nullptr, (pages + 8) * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(first, pages * page, PROT_READ | PROT_WRITE);
    return first + pages * page;
}

[[gnu::always_inline]] inline void store() { *nowhere = 1; }  // the store

void null_pointer() { store(); }  // the inlined call

void two_ways() {
    if (rank == 1) std::abort();
    null_pointer();
}

void null_function() { reinterpret_cast<void (*)()>(nowhere)(); }  // the wild call

int descend(int depth) { return nowhere ? 0 : descend(depth + 1) + 1; }

// The second thread makes malloc take its lock.
void inside_malloc() {
    std::thread([] {}).join();
    auto* volatile freed = static_cast<char*>(std::malloc(5000));
    void* volatile kept = std::malloc(5000);
    std::free(freed);
    std::memset(freed, 8, 32);
    kept = std::malloc(6000);  // the malloc
    std::free(kept);
}

void send_too_much() {
    if (rank == 0) MPI_Send(short_buffer(1) - 4096, 8192, MPI_CHAR, 1, 0, MPI_COMM_WORLD);  // the send
}

void receive_too_much() {
    if (rank == 1) {
        MPI_Request request;
        MPI_Irecv(short_buffer(1) - page, 2 * page, MPI_CHAR, 0, 0, MPI_COMM_SELF, &request);
        MPI_Send(short_buffer(2) - 2 * page, 2 * page, MPI_CHAR, 0, 0, MPI_COMM_SELF);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

void bad_count() {
    const auto exchange = [](auto cells) { mesh::Halo<decltype(cells)>()(cells, -1); };
    exchange(std::map<int, std::vector<std::string>>());  // the exchange
}

void give_up() {
    if (rank == 1) MPI_Abort(MPI_COMM_WORLD, 3);  // the abort
}

// Rank 2 never calls for what rank 0 has sent.
void poll_in_vain() {
    int done = 0;
    MPI_Request request;
    if (rank == 0) MPI_Send(&rank, 1, MPI_INT, 2, 7, MPI_COMM_WORLD);
    if (rank == 2) MPI_Irecv(&value, 1, MPI_INT, 0, 8, MPI_COMM_WORLD, &request);
    while (rank == 2 && !done) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    for (; rank == 0 && !done; usleep(2000)) MPI_Iprobe(1, 9, MPI_COMM_WORLD, &done, MPI_STATUS_IGNORE);
}

void work_and_poll() {
    for (const double end = MPI_Wtime() + 40; MPI_Wtime() < end;) {
        for (volatile int step = 0; step < 2'000'000;) step = step + 1;
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &value, MPI_STATUS_IGNORE);
    }
}

// Rank 0 polls until it has input, and then waits for the end of that.
void linger() {
    std::printf("%d\n", getpid());
    if (rank == 0) {
        for (pollfd input{STDIN_FILENO, POLLIN, 0}; poll(&input, 1, 2) == 0;)
            MPI_Iprobe(1, 9, MPI_COMM_WORLD, &value, MPI_STATUS_IGNORE);
        while (std::getchar() != EOF) continue;  // the reading
    }
}

}  // namespace

int main(int /*argc*/, char** argv) {
    if (argv[1] == std::string("own_handler")) std::signal(SIGSEGV, [](int) { _exit(42); });
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const std::map<std::string, void (*)()> scenes{{"null_pointer", null_pointer},
                                                   {"own_handler", null_pointer},
                                                   {"two_ways", two_ways},
                                                   {"null_function", null_function},
                                                   {"overflow", [] { descend(0); }},
                                                   {"inside_malloc", inside_malloc},
                                                   {"send_too_much", send_too_much},
                                                   {"receive_too_much", receive_too_much},
                                                   {"bad_count", bad_count},
                                                   {"give_up", give_up},
                                                   {"poll_in_vain", poll_in_vain},
                                                   {"work_and_poll", work_and_poll},
                                                   {"linger", linger}};
    void (*const play)() = scenes.at(argv[1]);
    std::signal(SIGTERM, std::getenv("OUTLAST") ? SIG_IGN : SIG_DFL);  // so that each rank gets to its crash
    MPI_Barrier(MPI_COMM_WORLD);
    play();                       // the scene
    MPI_Barrier(MPI_COMM_WORLD);  // the last barrier
    return MPI_Finalize();
}
