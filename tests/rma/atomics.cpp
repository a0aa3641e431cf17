#include <array>
#include <thread>

#include "rma/window.hpp"
#include "support/type_model.hpp"

namespace test {
namespace {

FOR_EACH_KIND(Atomics);

// All ranks, from two threads, draw numbers from a counter at a byte offset in rank 0.
template <class T>
void expect_each_number_once(Kind kind, MPI_Datatype type, int offset) {
    constexpr int draws = 40;
    const Window<char> window(kind, 32);
    std::vector<T> drawn(2 * draws), all(drawn.size() * size);
    const auto draw = [&](T* results) {
        const T one = 1;
        for (int i = 0; i < draws; ++i) {
            if (i % 2) {
                MPI_Fetch_and_op(&one, results + i, type, 0, window.at(0, offset), MPI_SUM, window);
            } else {
                MPI_Get_accumulate(&one, 1, type, results + i, 1, type, 0, window.at(0, offset), 1, type, MPI_SUM,
                                   window);
            }
            MPI_Win_flush(0, window);
        }
    };
    MPI_Win_lock_all(0, window);
    std::thread other(draw, drawn.data() + draws);
    draw(drawn.data());
    other.join();
    MPI_Win_unlock_all(window);
    MPI_Allgather(drawn.data(), 2 * draws, type, all.data(), 2 * draws, type, MPI_COMM_WORLD);
    std::sort(all.begin(), all.end());
    EXPECT_EQ(all, sequence<T>(all.size()));
}

TEST_P(Atomics, ACounterGivesEachNumberOnce) {
    expect_each_number_once<long>(GetParam(), MPI_LONG, 8);
    expect_each_number_once<int>(GetParam(), MPI_INT, 3);
    expect_each_number_once<double>(GetParam(), MPI_DOUBLE, 0);
}

template <class T>
void expect_no_lost_swap(Kind kind, MPI_Datatype type) {
    constexpr int increments = 15;
    const Window<T> window(kind, 1);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    T expected = 0;
    for (int done = 0; done < increments;) {
        const T desired = expected + 1;
        T found = -1;
        MPI_Compare_and_swap(&desired, &expected, &found, type, 0, window.at(0, 0), window);
        MPI_Win_flush(0, window);
        done += found == expected;
        expected = found == expected ? desired : found;
    }
    MPI_Win_unlock_all(window);
    window.settle();
    EXPECT_EQ(*window.data, rank == 0 ? increments * size : 0);
}

TEST_P(Atomics, CompareAndSwapLosesNothing) {
    expect_no_lost_swap<long>(GetParam(), MPI_LONG);
    expect_no_lost_swap<int>(GetParam(), MPI_INT);
    expect_no_lost_swap<short>(GetParam(), MPI_SHORT);
}

template <class T>
void expect_long_sums(Kind kind, MPI_Datatype type) {
    constexpr int count = 4500;
    const Window<T> window(kind, 2 * count);
    const Type alternate(MPI_Type_vector, count, 1, 2, type);
    const std::vector<T> out = sequence<T>(count);
    MPI_Win_fence(0, window);
    MPI_Accumulate(out.data(), count, type, 0, window.at(0, 0), 1, alternate, MPI_SUM, window);
    MPI_Accumulate_c(out.data(), count, type, 0, window.at(0, 0), count, type, MPI_SUM, window);
    MPI_Win_fence(0, window);
    std::vector<T> fetched(2 * count, -1), expected(2 * count, -1);
    MPI_Get_accumulate_c(nullptr, 0, MPI_DATATYPE_NULL, fetched.data(), 1, alternate, 0, window.at(0, 0), count, type,
                         MPI_NO_OP, window);
    MPI_Win_fence(0, window);
    for (int i = 0; i < count; ++i) expected[2 * i] = size * (i + (i % 2 ? 0 : i / 2));
    EXPECT_EQ(fetched, expected);
}

TEST_P(Atomics, LongAccumulatesAddUp) {
    expect_long_sums<int>(GetParam(), MPI_INT);
    expect_long_sums<double>(GetParam(), MPI_DOUBLE);
}

TEST_P(Atomics, SingleAndLongUpdatesMix) {
    constexpr int count = 500, rounds = 200;
    const Window<int> window(GetParam(), count);
    const std::vector<int> ones(count, 1);
    MPI_Win_lock_all(0, window);
    for (int round = 0; round < rounds; ++round) {
        const int length = round > 20 && (round + rank) % 2 ? 1 : count;
        MPI_Accumulate(ones.data(), length, MPI_INT, 0, window.at(0, 0), length, MPI_INT, MPI_SUM, window);
    }
    MPI_Win_unlock_all(window);
    window.settle();
    EXPECT_EQ(*window.data, rank == 0 ? rounds * size : 0);
}

// Their size does not divide a piece, and they have gaps.
TEST_P(Atomics, PairsFindTheirMaximum) {
    struct Pair {
        double value;
        int index;
    };
    constexpr int count = 1500;
    const Window<Pair> window(GetParam(), count);
    std::vector<Pair> out(count);
    for (int i = 0; i < count; ++i) out[i] = {i % size == rank ? 2.0 : 1.0, rank};
    MPI_Win_fence(0, window);
    MPI_Accumulate(out.data(), count, MPI_DOUBLE_INT, 0, window.at(0, 0), count, MPI_DOUBLE_INT, MPI_MAXLOC, window);
    MPI_Win_fence(0, window);
    for (int i = 0; rank == 0 && i < count; ++i) EXPECT_EQ(window.data[i].index, i % size);
}

TEST_P(Atomics, OneOriginsUpdatesKeepTheirOrder) {
    const Window<int> window(GetParam(), 1);
    const struct {
        MPI_Op op;
        int operand, after;
    } steps[] = {{MPI_REPLACE, 6, 6}, {MPI_PROD, 7, 42}, {MPI_MAX, 3, 42},   {MPI_MIN, -2, -2}, {MPI_BAND, 7, 6},
                 {MPI_BXOR, 3, 5},    {MPI_BOR, 8, 13},  {MPI_NO_OP, 0, 13}, {MPI_LAND, 4, 1},  {MPI_SUM, -4, -3}};
    for (const int lock_type : {MPI_LOCK_SHARED, MPI_LOCK_EXCLUSIVE}) {
        std::vector<int> before(std::size(steps));
        MPI_Win_lock(lock_type, next_rank(), 0, window);
        for (std::size_t i = 0; i < before.size(); ++i) {
            before[i] = steps[i].operand;  // the result replaces its operand
            MPI_Fetch_and_op(&before[i], &before[i], MPI_INT, next_rank(), window.at(next_rank(), 0), steps[i].op,
                             window);
        }
        MPI_Win_unlock(next_rank(), window);
        for (std::size_t i = 1; i < before.size(); ++i) EXPECT_EQ(before[i], steps[i - 1].after);
    }
}

TEST_P(Atomics, AReadIsNeverTorn) {
    using Halves = std::array<double, 2>;
    const Window<Halves> window(GetParam(), 1);
    MPI_Win_lock_all(0, window);
    for (int i = 0; i < 50; ++i) {
        const Halves out{1.0 * i * size + rank, 1.0 * i * size + rank};
        Halves seen{1, 2};
        MPI_Accumulate(&out, 1, MPI_C_DOUBLE_COMPLEX, 0, window.at(0, 0), 1, MPI_C_DOUBLE_COMPLEX, MPI_REPLACE, window);
        MPI_Fetch_and_op(nullptr, &seen, MPI_C_DOUBLE_COMPLEX, 0, window.at(0, 0), MPI_NO_OP, window);
        MPI_Win_flush(0, window);
        EXPECT_EQ(seen[0], seen[1]);
    }
    MPI_Win_unlock_all(window);
}

}  // namespace
}  // namespace test
