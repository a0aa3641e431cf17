#include <unistd.h>

#include <atomic>
#include <thread>

#include "rma/window.hpp"

namespace test {
namespace {

FOR_EACH_KIND(Locks);

// A lock on some of rank 0's items, or on its whole window.
struct Lock {
    static constexpr int whole = -1;

    bool conflicts_with(const Lock& other) const {
        const bool overlap = count == whole || other.count == whole ||
                             (first < other.first + other.count && other.first < first + count);
        return overlap && (type == MPI_LOCK_EXCLUSIVE || other.type == MPI_LOCK_EXCLUSIVE);
    }

    static Lock draw(Random& random, int items) {
        const int type = random.one_in(2) ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE;
        const int count = random.one_in(10) ? whole : random.between(1, random.one_in(4) ? items / 3 : 2);
        return {type, count == whole ? 0 : random.between(0, items - count), count};
    }

    void take(const Window<int>& window) const {
        count == whole ? MPI_Win_lock(type, 0, 0, window)
                       : MPIX_Win_lock_range(type, 0, window.at(0, first), window.units(count), window);
    }
    bool try_take(const Window<int>& window) const {
        int acquired = -1;
        count == whole ? MPIX_Win_trylock(type, 0, 0, window, &acquired)
                       : MPIX_Win_trylock_range(type, 0, window.at(0, first), window.units(count), window, &acquired);
        return acquired;
    }
    void release(const Window<int>& window) const {
        count == whole ? MPI_Win_unlock(0, window)
                       : MPIX_Win_unlock_range(0, window.at(0, first), window.units(count), window);
    }

    int type;
    int first;
    int count;
};

// All ranks follow one schedule, a step at a time. The items lie so close that several share a zone of the table.
TEST_P(Locks, TriesAgreeWithTheModel) {
    constexpr int items = 24;
    const Window<int> window(GetParam(), 16 * items);
    Random random(5);
    std::vector<std::vector<Lock>> held(size);
    for (int step = 0; step < 150; ++step) {
        const int actor = random.between(0, size - 1);
        std::vector<Lock>& own = held[actor];
        const Lock wanted = Lock::draw(random, items);
        if (!own.empty() && (random.one_in(3) || wanted.count == Lock::whole || own[0].count == Lock::whole)) {
            const auto chosen = own.begin() + random.between(0, static_cast<int>(own.size()) - 1);
            if (rank == actor) chosen->release(window);
            own.erase(chosen);
        } else {
            bool is_free = true;
            for (const auto& locks : held)
                for (const Lock& each : locks) is_free &= !each.conflicts_with(wanted);
            if (rank == actor) {
                EXPECT_EQ(wanted.try_take(window), is_free) << "at step " << step;
            }
            if (is_free) own.push_back(wanted);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    for (const Lock& each : held[rank]) each.release(window);
}

// Writers add to their items with no atomics, and readers must see theirs stand still.
TEST_P(Locks, RandomSchedulesExclude) {
    constexpr int items = 24;
    const Window<int> window(GetParam(), 16 * items);
    std::vector<int> added(items);
    Random random(100 + rank);
    for (int step = 0; step < 80; ++step) {
        const Lock lock = Lock::draw(random, items);
        const bool locks_all = lock.count == Lock::whole && lock.type == MPI_LOCK_SHARED && random.one_in(2);
        const int count = lock.count == Lock::whole ? items : lock.count;
        const MPI_Aint at = window.at(0, lock.first);
        locks_all ? void(MPI_Win_lock_all(0, window)) : lock.take(window);
        std::vector<int> values(count), again(count);
        MPI_Get(values.data(), count, MPI_INT, 0, at, count, MPI_INT, window);
        MPI_Win_flush(0, window);
        std::this_thread::yield();
        if (lock.type == MPI_LOCK_EXCLUSIVE) {
            for (int i = 0; i < count; ++i) ++values[i], ++added[lock.first + i];
            again = values;
            MPI_Put(values.data(), count, MPI_INT, 0, at, count, MPI_INT, window);
        } else {
            MPI_Get(again.data(), count, MPI_INT, 0, at, count, MPI_INT, window);
        }
        locks_all ? void(MPI_Win_unlock_all(window)) : lock.release(window);
        EXPECT_EQ(values, again);
    }
    MPI_Allreduce(MPI_IN_PLACE, added.data(), items, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    window.settle();
    EXPECT_EQ(std::vector(window.data, window.data + items), rank == 0 ? added : std::vector<int>(items));
}

TEST_P(Locks, OnlyAHolderOvertakesAWaiter) {
    NEEDS_RANKS(3);
    const Window<int> window(GetParam(), 100);
    const Lock reading{MPI_LOCK_SHARED, 0, 10}, writing{MPI_LOCK_EXCLUSIVE, 0, 20};
    const Lock behind_writer{MPI_LOCK_SHARED, 15, 1}, beside_writer{MPI_LOCK_EXCLUSIVE, 20, 1};
    if (rank == 0) reading.take(window);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        writing.take(window);
        writing.release(window);
    } else if (rank == 2) {
        while (behind_writer.try_take(window)) behind_writer.release(window);  // until the writer waits
        EXPECT_TRUE(beside_writer.try_take(window));
        beside_writer.release(window);
        MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    } else if (rank == 0) {
        MPI_Recv(nullptr, 0, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        behind_writer.take(window);
        behind_writer.release(window);
        reading.release(window);
    }
}

TEST_P(Locks, ARankHoldsManyRanges) {
    constexpr int each = 60;
    const Window<int> window(GetParam(), each * size);
    const auto own = [](int i) { return Lock{MPI_LOCK_EXCLUSIVE, i * size + rank, 1}; };
    for (int i = 0; i < each; ++i) own(i).take(window);
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_FALSE((Lock{MPI_LOCK_SHARED, next_rank(), 1}.try_take(window)));
    MPI_Barrier(MPI_COMM_WORLD);

    // One access may span several ranges.
    MPI_Datatype strided;
    MPI_Type_vector(each, 1, size, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    const std::vector<int> out(each, rank);
    MPI_Put(out.data(), each, MPI_INT, 0, window.at(0, rank), 1, strided, window);
    MPI_Type_free(&strided);
    for (int i = 0; i < each; ++i) own(i).release(window);
    window.settle();
    for (int i = 0; rank == 0 && i < each * size; ++i) EXPECT_EQ(window.data[i], i % size);
}

TEST_P(Locks, ThreadsExcludeEachOther) {
    constexpr int rounds = 15;
    const Window<int> window(GetParam(), 4);
    const auto count = [&] {
        const Lock lock{MPI_LOCK_EXCLUSIVE, 1, 1};
        for (int i = 0, value = 0; i < rounds; ++i) {
            lock.take(window);
            MPI_Get(&value, 1, MPI_INT, 0, window.at(0, 1), 1, MPI_INT, window);
            MPI_Win_flush(0, window);
            MPI_Put(&++value, 1, MPI_INT, 0, window.at(0, 1), 1, MPI_INT, window);
            lock.release(window);
        }
    };
    std::thread other(count);
    count();
    other.join();
    window.settle();
    EXPECT_EQ(window.data[1], rank == 0 ? 2 * rounds * size : 0);
}

// Rank 0 makes no MPI call until every other rank has got through two epochs.
TEST_P(Locks, EpochsCompleteWhileTheTargetComputes) {
    const Window<int> window(GetParam(), 10'000);
    if (rank == 0) {
        for (int naps = 0; std::atomic_ref(window.data[0]).load() < size - 1; ++naps) {
            ASSERT_LT(naps, 100'000);
            usleep(200);
        }
        return;
    }
    const std::vector<int> out(9000, 1);
    const Lock lock{MPI_LOCK_EXCLUSIVE, 1, 9000};
    lock.take(window);
    MPI_Put(out.data(), 9000, MPI_INT, 0, window.at(0, 1), 9000, MPI_INT, window);
    lock.release(window);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    MPI_Accumulate(out.data(), 1, MPI_INT, 0, window.at(0, 0), 1, MPI_INT, MPI_SUM, window);
    MPI_Win_unlock(0, window);
}

}  // namespace
}  // namespace test
