// A rank keeps nothing for the ranks that it leaves alone, and learns of the others when it first needs them.
#include <malloc.h>

#include <thread>

#include "rma/window.hpp"
#include "support/outside.hpp"

namespace test {
namespace {

long heap_in_use() {
    const struct mallinfo2 info = mallinfo2();
    return static_cast<long>(info.uordblks + info.hblkhd);
}

// The first round makes the connections and fills the pools.
template <class Handle>
long heap_for_each(MPI_Comm comm, void (*make)(MPI_Comm, Handle*), int (*free)(Handle*)) {
    constexpr int count = 20;
    long bytes = 0;
    for (int round = 0; round < 2; ++round) {
        std::vector<Handle> handles(count);
        for (Handle& handle : handles) make(comm, &handle);
        bytes = heap_in_use();
        for (Handle& handle : handles) free(&handle);
        bytes -= heap_in_use();
    }
    return bytes / count;
}

// The allowance is for the plans of the collectives, which grow with the logarithm.
template <class Handle>
void expect_as_small_as_for_two(void (*make)(MPI_Comm, Handle*), int (*free)(Handle*)) {
    constexpr long allowance = 600;
    NEEDS_RANKS(8);
    if (heap_in_use() == 0) GTEST_SKIP() << "a sanitizer has replaced malloc";
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, 0, &pair);
    const long for_two = heap_for_each(pair, make, free);
    EXPECT_LT(heap_for_each(MPI_COMM_WORLD, make, free), for_two + allowance);
    MPI_Comm_free(&pair);
}

TEST(Scale, AWindowDoesNotGrowWithItsGroup) {
    const auto make = [](MPI_Comm comm, MPI_Win* window) {
        void* base = nullptr;
        MPI_Win_allocate(8 + rank, 1, MPI_INFO_NULL, comm, &base, window);
    };
    expect_as_small_as_for_two<MPI_Win>(make, MPI_Win_free);
}

TEST(Scale, AFileDoesNotGrowWithItsGroup) {
    const auto open = [](MPI_Comm comm, MPI_File* file) {
        EXPECT_EQ(MPI_File_open(comm, "/proc/self/exe", MPI_MODE_RDONLY, MPI_INFO_NULL, file), MPI_SUCCESS);
    };
    expect_as_small_as_for_two<MPI_File>(open, MPI_File_close);
}

TEST(Scale, EachTargetHasItsOwnSizeAndUnit) {
    MPI_Win extra = MPI_WIN_NULL;  // so that handles differ among the ranks
    if (rank % 2 == 1) MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_SELF, &extra);
    enum Differs { sizes, units, both };
    for (const Differs differs : {sizes, units, both}) {
        const auto unit_of = [&](int owner) { return differs == sizes ? 2 : 1 << owner % 3; };
        const auto bytes_of = [&](int owner) { return 4 * (size + (differs == units ? 0 : owner)); };
        char* own = nullptr;
        MPI_Win window;
        MPI_Win_allocate(bytes_of(rank), unit_of(rank), MPI_INFO_NULL, MPI_COMM_WORLD, &own, &window);
        MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);

        // Each way to meet a target comes first for some.
        const int previous = previous_rank(), end_of_previous = bytes_of(previous) / unit_of(previous);
        EXPECT_ERROR(MPIX_Win_lock_range(MPI_LOCK_SHARED, previous, end_of_previous, 1, window), MPI_ERR_RMA_RANGE);
        EXPECT_EQ(MPIX_Win_lock_range(MPI_LOCK_SHARED, previous, end_of_previous - 1, 1, window), MPI_SUCCESS);
        MPIX_Win_unlock_range(previous, end_of_previous - 1, 1, window);
        MPI_Aint bytes = 0;
        int unit = 0;
        void* base = nullptr;
        MPI_Win_shared_query(window, (rank + 2) % size, &bytes, &unit, &base);
        EXPECT_EQ(unit, unit_of((rank + 2) % size));

        MPI_Win_lock_all(0, window);
        for (const int step : {1, 3, 6}) {
            const int target = (rank + step) % size, last = (bytes_of(target) - 4 * (1 + rank)) / unit_of(target);
            EXPECT_ERROR(MPI_Put("!", 1, MPI_CHAR, target, bytes_of(target) / unit_of(target), 1, MPI_CHAR, window),
                         MPI_ERR_RMA_RANGE);
            EXPECT_EQ(MPI_Accumulate(&size, 1, MPI_INT, target, last, 1, MPI_INT, MPI_REPLACE, window), MPI_SUCCESS);
        }
        EXPECT_EQ(MPI_Win_unlock_all(window), MPI_SUCCESS);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_sync(window);
        for (const int step : {1, 3, 6}) {
            const int origin = (rank + 6 * size - step) % size;
            EXPECT_EQ(reinterpret_cast<int*>(own + bytes_of(rank))[-1 - origin], size);
        }
        MPI_Win_free(&window);
    }
    if (extra != MPI_WIN_NULL) MPI_Win_free(&extra);
}

// Collective.
bool is_far_from_first(int other) {
    int lowest = rank;
    MPI_Allreduce(MPI_IN_PLACE, &lowest, 1, MPI_INT, MPI_MIN, Machine().comm);
    MPI_Bcast(&lowest, 1, MPI_INT, other, MPI_COMM_WORLD);
    return other != 0 && (lowest != 0 || std::getenv("TERN_TRANSPORT"));
}

// Collective.
bool last_can_lock(int target, MPI_Win window) {
    int acquired = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == size - 1) MPIX_Win_trylock(MPI_LOCK_EXCLUSIVE, target, 0, window, &acquired);
    if (acquired) MPI_Win_unlock(target, window);
    MPI_Bcast(&acquired, 1, MPI_INT, size - 1, MPI_COMM_WORLD);
    return acquired;
}

int get_from_last_rank(const Window<int>& window) {
    int value = -1;
    MPI_Get(&value, 1, MPI_INT, size - 1, 0, 1, MPI_INT, window);
    MPI_Win_flush(size - 1, window);
    return value;
}

TEST(Scale, LockAllNeedsNoRankThatItLeavesAlone) {
    NEEDS_RANKS(2);
    const pid_t last = process_of(size - 1);
    const Window<int> window(Kind::create, 1 + rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank != 0) return;
    kill(last, SIGSTOP);
    compute_until([&] { return state_of(last) == 'T'; });
    MPI_Win_lock_all(0, window);
    MPI_Put(&size, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    for (int target = 0; target < size; ++target) MPI_Win_flush(target, window);
    MPI_Win_unlock_all(window);
    kill(last, SIGCONT);
    EXPECT_EQ(*window.data, size);
}

TEST(Scale, LockAllExcludesWhereItHasBeen) {
    NEEDS_RANKS(2);
    const Window<int> window(Kind::allocate, 1);
    const int last = size - 1;
    if (rank == last) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, last, 0, window);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == last) {
        usleep(20'000);
        *window.data = 7;
        MPI_Win_unlock(last, window);
    }
    for (int epoch = 0; epoch < 2; ++epoch) {
        if (rank == 0) {
            MPI_Win_lock_all(0, window);
            std::thread other([&] { EXPECT_EQ(get_from_last_rank(window), 7); });
            EXPECT_EQ(get_from_last_rank(window), 7);
            other.join();
        }
        for (const int target : {0, last}) EXPECT_FALSE(last_can_lock(target, window));
        if (rank == 0) MPI_Win_unlock_all(window);
        for (const int target : {0, last}) EXPECT_TRUE(last_can_lock(target, window));
    }
}

TEST(Scale, LockAllTakesTheTargetsOfItsLastEpochAtOnce) {
    NEEDS_RANKS(3);
    const int far[] = {size - 2, size - 1};
    if (!is_far_from_first(far[0]) || !is_far_from_first(far[1])) GTEST_SKIP();
    const Window<int> window(Kind::allocate, 1);
    for (int epoch = 0; epoch < 4; ++epoch) {
        const bool accesses = epoch < 2, follows_accesses = epoch == 1 || epoch == 2;
        if (rank == 0) MPI_Win_lock_all(0, window);
        for (const int target : far) {
            EXPECT_EQ(last_can_lock(target, window), !follows_accesses) << "in epoch " << epoch;
            if (rank == 0 && accesses) MPI_Accumulate(&size, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, window);
        }
        if (rank == 0) MPI_Win_unlock_all(window);
        for (const int target : far) EXPECT_TRUE(last_can_lock(target, window));
    }
    window.settle();
    EXPECT_EQ(*window.data, rank >= far[0] ? 2 * size : 0);
}

// Writers change two items in turn, and readers that visit the targets in any order must find them equal.
TEST(Scale, LockAllAndWritersExcludeEachOtherEverywhere) {
    const Window<int> window(Kind::allocate, 2);
    Random random(rank);
    const auto get = [&](int target, int index) {
        int value = -1;
        MPI_Get(&value, 1, MPI_INT, target, index, 1, MPI_INT, window);
        MPI_Win_flush(target, window);
        return value;
    };
    std::vector<int> writes(size);
    for (int step = 0; step < 60; ++step) {
        if (random.one_in(2)) {
            MPI_Win_lock_all(0, window);
            for (int visits = random.between(0, 4); visits > 0; --visits) {
                const int target = random.between(0, size - 1), first = get(target, 0);
                EXPECT_EQ(get(target, 1), first);
            }
            MPI_Win_unlock_all(window);
        } else {
            const int target = random.between(0, size - 1);
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
            for (const int index : {0, 1}) {
                const int next = get(target, index) + 1;
                MPI_Put(&next, 1, MPI_INT, target, index, 1, MPI_INT, window);
                MPI_Win_flush(target, window);
            }
            MPI_Win_unlock(target, window);
            ++writes[target];
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, writes.data(), size, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    window.settle();
    EXPECT_EQ(window.data[1], writes[rank]);
}

// The holder waits for rank 0, so rank 0 must not wait behind the writer. But its next epoch does.
TEST(Scale, LockAllPassesAWaiterOnce) {
    NEEDS_RANKS(3);
    if (!is_far_from_first(size - 1)) GTEST_SKIP();
    const Window<int> window(Kind::allocate, 1);
    const int last = size - 1;
    if (rank == last) MPI_Win_lock(MPI_LOCK_SHARED, last, 0, window);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == last) {
        MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        usleep(20'000);
        MPI_Win_unlock(last, window);
    } else if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, last, 0, window);
        MPI_Put(&size, 1, MPI_INT, last, 0, 1, MPI_INT, window);
        MPI_Win_unlock(last, window);
    } else if (rank == 0) {
        for (int acquired = 1; acquired;) {  // until the writer waits
            MPIX_Win_trylock(MPI_LOCK_SHARED, last, 0, window, &acquired);
            if (acquired) MPI_Win_unlock(last, window);
        }
        for (const int expected : {0, size}) {
            MPI_Win_lock_all(0, window);
            EXPECT_EQ(get_from_last_rank(window), expected);
            MPI_Win_unlock_all(window);
            if (expected == 0) MPI_Send(nullptr, 0, MPI_INT, last, 0, MPI_COMM_WORLD);
        }
    }
}

}  // namespace
}  // namespace test
