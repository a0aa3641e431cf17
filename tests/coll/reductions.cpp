// The collectives that combine data.
#include <cstring>
#include <limits>

#include "forms.hpp"

using namespace test;

namespace {

// An int holds the map x -> ax + b on 16-bit numbers. Composing maps is associative, but not commutative.
int compose(int first, int second) {
    const unsigned f = first, g = second;
    return static_cast<int>(((f >> 16) * (g >> 16)) << 16 | (((g >> 16) * (f & 0xffff) + g) & 0xffff));
}
int add(int left, int right) { return static_cast<int>(static_cast<unsigned>(left) + static_cast<unsigned>(right)); }

template <int (*Combine)(int, int)>
void user_function(void* in, void* inout, int* count, MPI_Datatype* type) {
    MPI_Aint lower_bound = 0, extent = 0;
    MPI_Type_get_extent(*type, &lower_bound, &extent);
    const MPI_Aint stride = extent / static_cast<MPI_Aint>(sizeof(int));
    for (MPI_Aint i = 0; i < *count * stride; i += stride)
        static_cast<int*>(inout)[i] = Combine(static_cast<int*>(in)[i], static_cast<int*>(inout)[i]);
}

// A trial's operation, and the model of what it gives.
class Reduction {
public:
    explicit Reduction(const Trial& t) : ordered_(t.seed % 5 < 2) {
        if (ordered_)
            MPI_Op_create(user_function<compose>, 0, &op);
        else if (t.same.type != MPI_INT)
            MPI_Op_create(user_function<add>, 1, &op);
    }
    ~Reduction() {
        if (op != MPI_SUM) MPI_Op_free(&op);
    }
    Reduction(const Reduction&) = delete;

    Ints operand(int member, int count) const { return over(member, member + 1, 0, count); }

    // Elements `first` and on of the result for the ranks from `begin` to before `end`.
    Ints over(int begin, int end, int first, int count) const {
        constexpr int period = 251;
        Ints result(count);
        int* values = result.data();
        for (int i = 0; i < std::min(count, period); ++i) {
            const auto value_of = [&](int member) { return (2 * member + 3) << 16 | ((first + i) % period + member); };
            values[i] = value_of(begin);
            for (int member = begin + 1; member < end; ++member)
                values[i] = (ordered_ ? compose : add)(values[i], value_of(member));
        }
        for (int i = period; i < count; ++i) values[i] = values[i - period];
        return result;
    }

    MPI_Op op = MPI_SUM;

private:
    bool ordered_;
};

// The buffers of a reduction of `count` items.
struct Operands {
    Operands(const Trial& t, const Reduction& reduction, int count, bool in_place)
        : mine(t.same.holding(reduction.operand(t.rank, count))),
          result(in_place ? mine : t.same.blank(count)),
          from(in_place ? MPI_IN_PLACE : mine.data()) {}

    Ints mine, result;
    const void* from;
};

const Ints reduction_counts = {0, 1, 100, 1001, 5001, 20001, 160001};

}  // namespace

TEST(Reduce, CombinesInRankOrderAtTheRoot) {
    for_each_trial(reduction_counts, [](const Trial& t) {
        const Reduction reduction(t);
        Operands data(t, reduction, t.count, t.in_place && t.is_root());
        COLLECTIVE(t.form, data.result, Reduce, reduce, data.from, t.is_root() ? data.result.data() : nullptr, t.count,
                   t.same.type, reduction.op, t.root, t.comm);
        if (t.is_root()) {
            EXPECT_SAME(data.result, t.same.holding(reduction.over(0, t.peers, 0, t.count)));
        }
    });
}

TEST(Allreduce, CombinesInRankOrderEverywhere) {
    for_each_trial(reduction_counts, [](const Trial& t) {
        const Reduction reduction(t);
        Operands data(t, reduction, t.count, t.in_place);
        COLLECTIVE(t.form, data.result, Allreduce, allreduce, data.from, data.result.data(), t.count, t.same.type,
                   reduction.op, t.comm);
        EXPECT_SAME(data.result, t.same.holding(reduction.over(0, t.peers, 0, t.count)));
    });
}

TEST(ReduceScatter, GivesEachRankItsPartOfTheResult) {
    for_each_trial({0, 1, 100, 3001, 9001}, [](const Trial& t) {
        // The two groups of an intercommunicator must arrive at the same total.
        const auto count_of = [&](int member) { return t.inter ? t.count * t.peers : t.count_of(member); };
        const Blocks blocks(t.size, count_of, false);
        const int count = count_of(t.rank);
        const Reduction reduction(t);
        Operands data(t, reduction, blocks.end, t.in_place);
        if (t.varying)
            COLLECTIVE(t.form, data.result, Reduce_scatter, reduce_scatter, data.from, data.result.data(),
                       Array(blocks.counts), t.same.type, reduction.op, t.comm);
        else
            COLLECTIVE(t.form, data.result, Reduce_scatter_block, reduce_scatter_block, data.from, data.result.data(),
                       count, t.same.type, reduction.op, t.comm);
        Ints expected = t.in_place ? data.result : t.same.blank(blocks.end);
        t.same.put(expected, 0, reduction.over(0, t.peers, blocks.starts[t.rank], count));
        EXPECT_SAME(data.result, expected);
    });
}

TEST(Scan, CombinesTheRanksUpToItsOwn) {
    for_each_trial({0, 1, 100, 5001, 80001}, [](const Trial& t) {
        if (t.inter) return;
        const Reduction reduction(t);
        Operands data(t, reduction, t.count, t.in_place);
        COLLECTIVE(t.form, data.result, Scan, scan, data.from, data.result.data(), t.count, t.same.type, reduction.op,
                   t.comm);
        EXPECT_SAME(data.result, t.same.holding(reduction.over(0, t.rank + 1, 0, t.count)));
    });
}

TEST(Exscan, CombinesTheRanksBeforeItsOwn) {
    for_each_trial({0, 1, 100, 5001, 80001}, [](const Trial& t) {
        if (t.inter) return;
        const Reduction reduction(t);
        Operands data(t, reduction, t.count, t.in_place);
        const Ints before = data.result;
        COLLECTIVE(t.form, data.result, Exscan, exscan, data.from, data.result.data(), t.count, t.same.type,
                   reduction.op, t.comm);
        EXPECT_SAME(data.result, t.rank == 0 ? before : t.same.holding(reduction.over(0, t.rank, 0, t.count)));
    });
}

TEST(Allreduce, KeepsLongCallsApartWhileTheyOverlap) {
    constexpr int calls = 5, count = 300'001;
    std::vector<Ints> values;
    std::vector<MPI_Request> requests(calls);
    for (int round = 0; round < 2; ++round) {
        values.clear();
        for (int call = 0; call < calls; ++call) values.push_back(sequence(count, round + call + rank));
        for (int call = 0; call < calls; ++call)
            MPI_Iallreduce(MPI_IN_PLACE, values[call].data(), count, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &requests[call]);
        MPI_Waitall(calls, requests.data(), MPI_STATUSES_IGNORE);
        for (int call = 0; call < calls; ++call) EXPECT_SAME(values[call], sequence(count, round + call + size - 1));
    }
}

// Sums of these depend on their order, and the maximum of two zeros on which comes first.
TEST(Allreduce, GivesTheSameBitsOnEveryRankInEveryRunAndForm) {
    const double terms[] = {1e16, 1, -1e16, 1}, zeros[] = {0.0, -0.0, -0.0, 0.0};
    for (const int count : {1, 100, 2049, 20001}) {
        for (const MPI_Op op : {MPI_SUM, MPI_MAX}) {
            std::vector<double> mine(count), first;
            for (int i = 0; i < count; ++i) mine[i] = (op == MPI_SUM ? terms : zeros)[(rank + i) % 4];
            for (const Form form : {forms[0], forms[1], forms[2]}) {
                std::vector<double> result(count);
                COLLECTIVE(form, result, Allreduce, allreduce, mine.data(), result.data(), count, MPI_DOUBLE, op,
                           MPI_COMM_WORLD);
                if (first.empty()) {
                    first = result;
                    MPI_Bcast(first.data(), count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
                }
                EXPECT_EQ(std::memcmp(result.data(), first.data(), count * sizeof(double)), 0) << count;
            }
        }
    }
}

TEST(Allreduce, ComparesUnsignedNumbersAsUnsigned) {
    constexpr unsigned most = std::numeric_limits<unsigned>::max();
    for (int count = 1; count <= 100; count += 3) {
        const std::vector<unsigned> mine(count, rank == 0 ? most : 0);
        std::vector<unsigned> result(count);
        MPI_Allreduce(mine.data(), result.data(), count, MPI_UNSIGNED, MPI_MAX, MPI_COMM_WORLD);
        EXPECT_SAME(result, std::vector<unsigned>(count, most));
        MPI_Allreduce(mine.data(), result.data(), count, MPI_UNSIGNED, MPI_MIN, MPI_COMM_WORLD);
        EXPECT_SAME(result, std::vector<unsigned>(count, size == 1 ? most : 0));
    }
}

TEST(Allreduce, TakesPairsWithPadding) {
    struct Pair {
        double value;
        int index;
    };
    for (const int count : {1, 9001}) {
        std::vector<Pair> pairs(count);
        for (int i = 0; i < count; ++i) pairs[i] = {i % size == rank ? 1.0 : 0.0, rank};
        MPI_Allreduce(MPI_IN_PLACE, pairs.data(), count, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD);
        int wrong = 0;
        for (int i = 0; i < count; ++i) wrong += pairs[i].value != 1.0 || pairs[i].index != i % size;
        EXPECT_EQ(wrong, 0);
    }
}
