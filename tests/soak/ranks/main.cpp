// One job of the soak. usage: soak_ranks SEED SECONDS single|threads [PLANTED_FAULT]
//
// Rank 0 prints "beat ROUNDS BYTES" ten times a second, with the most that any rank has from malloc between rounds,
// and "done" at the end.
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "round.hpp"

namespace soak {
namespace {

constexpr double beat_seconds = 0.1;
constexpr int least_beats = 8;  // for judging growth, however slow the machine

void do_something(Round& round) {
    // Long enough that the others yield, and at times sleep.
    const int latecomer = round.below(30 * round.size), delay = round.below(8000);
    if (latecomer == round.rank) usleep(delay);
    constexpr decltype(&use_window) activities[] = {exchange_messages, exchange_messages, exchange_blocking,
                                                    run_collective, use_window};
    activities[round.below(std::size(activities))](round);
}

void* do_several_things(void* round) {
    for (int turn = 0; turn < 4; ++turn) do_something(*static_cast<Round*>(round));
    return nullptr;
}

void work_in_parts(Round& world) {
    const Word seed = world.draw();
    const int colour = static_cast<int>(scramble(seed + world.rank) >> 63);
    MPI_Comm comm;
    MPI_Comm_split(world.comm, colour, -world.rank, &comm);
    Round part(comm, scramble(seed - colour));
    do_several_things(&part);
    MPI_Comm_free(&comm);
}

void work_in_threads(Round& world) {
    std::vector<Round> rounds;
    for (int count = 2 + world.below(3); count > 0; --count) {
        MPI_Comm comm;
        MPI_Comm_dup(world.comm, &comm);
        rounds.emplace_back(comm, world.draw());
    }
    std::vector<pthread_t> threads;
    for (Round& round : rounds)
        expect("pthread_create", pthread_create(&threads.emplace_back(), nullptr, do_several_things, &round), 0);
    for (const pthread_t thread : threads) pthread_join(thread, nullptr);
    for (Round& round : rounds) MPI_Comm_free(&round.comm);
}

// Each of these must make one of the soak's detectors fire. Orphans are the launcher's to plant.
void plant(const char* fault) {
    const auto is = [&](const char* name) { return std::strcmp(fault, name) == 0; };
    static std::vector<Words> leaked;
    if (is("growth")) leaked.push_back(payload(1, 1 << 20));
    if (is("file")) close(creat("/dev/shm/planted", 0600));
    if (is("hang")) pause();
    if (is("wrong")) {
        Words words = payload(1, 100);
        words[50] ^= 0x100;
        expect_payload("planted byte", words.data(), 1, 100);
    }
}

// Each shard keeps the requests of its busiest moment. Bursts reach some shards so rarely that it would look like a
// leak.
void fill_pools_of_requests() {
    constexpr int shards = 8, requests_of_a_burst = 3000;
    std::vector<MPI_Comm> comms(shards);
    for (MPI_Comm& comm : comms) {
        MPI_Comm_dup(MPI_COMM_SELF, &comm);
        std::vector<MPI_Request> requests(requests_of_a_burst);
        for (MPI_Request& request : requests) MPI_Recv_init(nullptr, 0, MPI_BYTE, 0, 0, comm, &request);
        for (MPI_Request& request : requests) MPI_Request_free(&request);
    }
    for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

void run(Word seed, double seconds, bool threads, const char* fault) {
    if (threads) fill_pools_of_requests();
    Round world(MPI_COMM_WORLD, scramble(seed));
    const double start = MPI_Wtime();
    double last_beat = start;
    for (long rounds = 1, beats = 0;; ++rounds) {
        const int choice = world.below(8);
        choice == 0 ? work_in_parts(world) : choice == 1 && threads ? work_in_threads(world) : do_something(world);

        const double now = MPI_Wtime();
        const struct mallinfo2 heap = mallinfo2();
        struct {
            double since_start, since_beat, heap_bytes;
        } most{now - start, now - last_beat, static_cast<double>(heap.uordblks + heap.hblkhd)};
        MPI_Allreduce(MPI_IN_PLACE, &most, 3, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        if (most.since_beat < beat_seconds) continue;
        last_beat = now;
        if (world.rank == 0) std::printf("beat %ld %.0f\n", rounds, most.heap_bytes);
        if (world.rank == world.size - 1) plant(fault);
        if (++beats >= least_beats && most.since_start >= seconds) break;
    }
    if (world.rank == 0) std::puts("done");
}

}  // namespace
}  // namespace soak

int main(int argc, char** argv) {
    if (argc < 4) return std::fputs("usage: soak_ranks SEED SECONDS single|threads [PLANTED_FAULT]\n", stderr), 2;
    const bool threads = std::strcmp(argv[3], "threads") == 0;
    int provided = 0;
    MPI_Init_thread(&argc, &argv, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    soak::run(std::strtoull(argv[1], nullptr, 10), std::atof(argv[2]), threads, argc > 4 ? argv[4] : "");
    return MPI_Finalize();
}
