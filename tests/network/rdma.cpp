// Long messages and windows on a provider with RDMA. The mock counts what is asked of the adapter; a real one shows it
// by moving data while its owner is stopped.
#include <sys/wait.h>

#include "network/mock/mock.hpp"
#include "rma/window.hpp"
#include "support/outside.hpp"

namespace test {
namespace {

constexpr int long_count = 200'000;
using Ints = std::vector<int>;

// Null on a real adapter.
const mock::Counts* counts() {
    static void* const function = dlsym(dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NOLOAD), "mock_counts");
    return function ? reinterpret_cast<decltype(&mock_counts)>(function)() : nullptr;
}

// Collective. Rank 0 acts after rank 1 has prepared, and on a real adapter while that is stopped.
void while_owner_is_away(const std::function<void()>& prepare, const std::function<void()>& act) {
    const pid_t owner = process_of(1);
    if (rank == 1) prepare();
    if (rank == 1 && !counts()) raise(SIGSTOP);
    if (rank != 0) return;
    compute_until([&] { return counts() || state_of(owner) == 'T'; });
    act();
    kill(owner, SIGCONT);
}

void pass_on(const int* out, int* in, int count) {
    MPI_Sendrecv(out, count, MPI_INT, next_rank(), 0, in, count, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

TEST(Rdma, ALongMessageNeedsNoHelpFromItsSender) {
    const Ints out = sequence(long_count);
    Ints in(long_count);
    MPI_Request send = MPI_REQUEST_NULL;
    const int reads = counts() ? counts()->reads : 0;
    while_owner_is_away([&] { MPI_Isend(out.data(), long_count, MPI_INT, 0, 0, MPI_COMM_WORLD, &send); },
                        [&] {
                            MPI_Recv(in.data(), long_count, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
                            EXPECT_TRUE(in == out);
                            EXPECT_TRUE(!counts() || counts()->reads == reads + 1);
                        });
    MPI_Wait(&send, MPI_STATUS_IGNORE);
}

TEST(Rdma, ATruncatedMessageWritesNothingPastItsBuffer) {
    const ReturnErrors returned;
    const Ints out = sequence(long_count, 1);
    for (const int room : {0, 3, long_count - 1}) {
        Ints in(long_count, -1);
        EXPECT_ERROR(MPI_Sendrecv(out.data(), long_count, MPI_INT, next_rank(), 0, in.data(), room, MPI_INT,
                                  previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
                     MPI_ERR_TRUNCATE);
        EXPECT_TRUE(std::equal(in.begin(), in.begin() + room, out.begin()));
        EXPECT_EQ(in[room], -1);
    }
}

TEST(Rdma, ReadOnlyMemoryAndMappedFilesTravel) {
    constexpr std::size_t bytes = long_count * sizeof(int);
    const Ints values = sequence(long_count);
    FILE* file = std::tmpfile();
    ASSERT_EQ(pwrite(fileno(file), values.data(), bytes, 0), bytes);
    auto* constant = static_cast<int*>(mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, fileno(file), 0));
    Ints in(long_count);
    pass_on(constant, in.data(), long_count);
    EXPECT_TRUE(in == values);

    const Window<int> window(Kind::create, long_count);
    for (int epoch = 0; epoch < 3; ++epoch) {
        if (epoch == 2) std::fill_n(window.data, long_count, 0);
        MPI_Win_fence(0, window);
        MPI_Put(constant, long_count, MPI_INT, next_rank(), 0, long_count, MPI_INT, window);
        MPI_Win_fence(0, window);
    }
    EXPECT_TRUE(std::equal(values.begin(), values.end(), window.data));

    auto* shared = static_cast<int*>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0));
    pass_on(sequence(long_count, 5).data(), shared, long_count);
    ASSERT_EQ(pread(fileno(file), in.data(), bytes, 0), bytes);
    EXPECT_TRUE(in == sequence(long_count, 5));
    munmap(constant, bytes);
    munmap(shared, bytes);
    std::fclose(file);
}

TEST(Rdma, NewPagesAtAnOldAddressCarryTheirOwnData) {
    constexpr std::size_t bytes = long_count * sizeof(int);
    for (int round = 0; round < 4; ++round) {
        auto* out = static_cast<int*>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        int* in = nullptr;
        MPI_Alloc_mem(50 * bytes, MPI_INFO_NULL, &in);  // too large to be kept for reuse
        std::iota(out, out + long_count, round);
        pass_on(out, in, long_count);
        EXPECT_TRUE(Ints(in, in + long_count) == sequence(long_count, round));
        MPI_Free_mem(in);
        munmap(out, bytes);
    }
}

// The parent writes to its registered pages while the child still shares them.
TEST(Rdma, ForkAndSystemLeaveRegisteredBuffersRight) {
    Ints out = sequence(long_count), in(long_count);
    pass_on(out.data(), in.data(), long_count);
    int gate[2];
    ASSERT_EQ(pipe(gate), 0);
    const pid_t child = fork();
    if (char byte = 0; child == 0)
        _exit(read(gate[0], &byte, 1) == 1 && out == sequence(long_count) && in == out ? 0 : 1);
    EXPECT_EQ(std::system("true"), 0);
    std::iota(out.begin(), out.end(), 7);
    pass_on(out.data(), in.data(), long_count);
    EXPECT_TRUE(in == out);
    int status = -1;
    EXPECT_EQ(write(gate[1], "", 1), 1);
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    close(gate[0]);
    close(gate[1]);
}

TEST(Rdma, PutsAndGetsNeedNoHelpFromTheirTargetOnceItHasGivenItsKey) {
    for (const Kind kind : {Kind::allocate, Kind::create}) {
        const int regions = counts() ? counts()->remote_regions : 0;
        const Window<int> window(kind, long_count + 1);
        EXPECT_TRUE(!counts() || counts()->remote_regions == regions);
        MPI_Barrier(MPI_COMM_WORLD);  // before any rank asks for a key
        const auto put_and_get_back = [&](int count) {
            const Ints expected = sequence(count, count);
            Ints out = expected, back(count);
            MPI_Put(out.data(), count, MPI_INT, 1, 1, count, MPI_INT, window);
            MPI_Win_flush_local(1, window);
            std::ranges::fill(out, 0);
            MPI_Win_flush(1, window);
            MPI_Get(back.data(), count, MPI_INT, 1, 1, count, MPI_INT, window);
            MPI_Win_flush(1, window);
            EXPECT_TRUE(back == expected);
        };
        MPI_Win_lock_all(0, window);
        if (rank == 0) put_and_get_back(1);
        MPI_Barrier(MPI_COMM_WORLD);
        const int writes = counts() ? counts()->writes : 0;
        while_owner_is_away([] {},
                            [&] {
                                for (const int count : {1, 256, 257, long_count}) put_and_get_back(count);
                                EXPECT_TRUE(!counts() || counts()->writes == writes + 4);
                            });
        MPI_Win_unlock_all(window);
        window.settle();
        EXPECT_TRUE(rank != 1 || (window.data[0] == 0 && window.data[long_count] == 2 * long_count - 1));
    }
}

// Short puts are still on their way when their call returns.
TEST(Rdma, AnUnlockCompletesShortPutsBeforeTheNextHolderReads) {
    constexpr int rounds = 30, words = 40;
    const Window<int> window(Kind::allocate, words);
    for (int round = 0; round < rounds; ++round) {
        Ints seen(words);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Get(seen.data(), words, MPI_INT, 0, 0, words, MPI_INT, window);
        MPI_Win_flush(0, window);
        for (int i = 0; i < words; ++i) MPI_Put(&++seen[i], 1, MPI_INT, 0, i, 1, MPI_INT, window);
        MPI_Win_unlock(0, window);
    }
    window.settle();
    EXPECT_TRUE(rank != 0 || Ints(window.data, window.data + words) == Ints(words, rounds * size));
}

TEST(Rdma, ShortMessagesAreInjected) {
    if (!counts()) GTEST_SKIP();
    const int injections = counts()->injections;
    for (int round = 0; round < 100; ++round) pass_on(nullptr, nullptr, 0);  // some providers inject only 64 bytes
    EXPECT_GT(counts()->injections, injections);
}

}  // namespace
}  // namespace test
