// Groups that are formulas, and the order of a grid, on clusters too big to start.
#include <gtest/gtest.h>
#include <malloc.h>

#include <cstdio>
#include <numeric>
#include <random>

#include "comm/grid_order.hpp"
#include "launch/job.hpp"

namespace tern {
namespace {

using Ints = std::vector<int>;
using launch::Placement;

long heap() {
    const struct mallinfo2 info = mallinfo2();
    return static_cast<long>(info.uordblks + info.hblkhd);
}

ProcessId process(int rank) { return {launch::join().id, rank}; }

TEST(Lattices, AreFoundAndInverted) {
    std::mt19937 random(1);
    for (int round = 0; round < 500; ++round) {
        // A box in a grid of 7 by 7 by 7 by 7, with its dimensions in any order and direction.
        Ints strides{1, 7, 49, 343}, ranks{0};
        std::shuffle(strides.begin(), strides.end(), random);
        for (const int stride : strides) {
            const int first = random() % 3, extent = 3 + random() % 3;
            const bool backwards = random() % 2;
            for (const int rank : std::exchange(ranks, {}))
                for (int step = 0; step < extent; ++step)
                    ranks.push_back(rank + (first + (backwards ? extent - 1 - step : step)) * stride);
        }
        ranks.resize(ranks.size() - random() % 20);
        const bool spoilt = round % 4 == 0;
        if (spoilt) std::swap(ranks[30], ranks[41]);

        std::vector<ProcessId> members;
        Ints places(2500, undefined);
        for (const int rank : ranks) {
            places[rank] = static_cast<int>(members.size());
            members.push_back(process(rank));
        }
        const Ref<Group> group = Group::of(members);
        ASSERT_EQ(group->is_list(), spoilt);
        for (int pass = 0; pass < 2; ++pass)
            for (int rank = 0; rank < group->size(); ++rank) ASSERT_EQ((*group)[rank], members[rank]);
        for (int rank = 0; rank < std::ssize(places); ++rank) ASSERT_EQ(group->rank_of(process(rank)), places[rank]);
        ASSERT_EQ(group->rank_of({members[0].job + 1, members[0].rank}), undefined);
    }
}

long halo_of(const Ints& machines, const Ints& dims, const std::vector<bool>& periods) {
    long halo = 0;
    for (int dimension = 0, block = std::ssize(machines); dimension < std::ssize(dims); block /= dims[dimension++]) {
        const int stride = block / dims[dimension];
        for (int cell = 0; cell < std::ssize(machines); ++cell) {
            const int next = cell - cell % block + (cell + stride) % block;
            if (next > cell || periods[dimension]) halo += machines[cell] != machines[next];
        }
    }
    return halo;
}

struct Outcome {
    long before, after, bytes_kept;
};

Outcome reorder(const Ints& machines, const Ints& dims, const std::vector<bool>& periods) {
    const Placement placement = Placement::of(machines);
    const Ref<Group> world = Group::range(process(0), placement.rank_count());
    const long start = heap();
    const Ref<Group> grid = order_for_grid(*world, placement, dims, periods);
    const long kept = heap() - start;
    Ints reordered(machines.size());
    int misplaced = 0;
    for (int cell = 0; cell < world->size(); ++cell) {
        misplaced += grid->rank_of((*grid)[cell]) != cell;
        reordered[cell] = machines.at((*grid)[cell].rank);
    }
    EXPECT_EQ(misplaced, 0);
    const Outcome outcome{halo_of(machines, dims, periods), halo_of(reordered, dims, periods), kept};
    EXPECT_EQ(grid.get() == world.get(), outcome.after == outcome.before);
    EXPECT_LE(outcome.after, outcome.before);
    return outcome;
}

TEST(GridOrder, NeverAddsHalo) {
    std::mt19937 random(2);
    for (int round = 0; round < 600; ++round) {
        Ints dims(1 + random() % 4), machines;
        std::vector<bool> periods;
        std::size_t cells = 1;
        for (int& extent : dims) {
            cells *= extent = 1 + random() % 7;
            periods.push_back(random() % 2);
        }
        const int most = 1 + random() % 20;
        for (int machine = 0; machines.size() < cells; ++machine)
            machines.insert(machines.end(), round % 2 ? most : 1 + random() % most, machine);
        machines.resize(cells);
        if (round % 3 == 0) std::shuffle(machines.begin(), machines.end(), random);
        reorder(machines, dims, periods);
    }
}

enum class Layout { block, round_robin, uneven };

// The uneven machines have 96, 128, 160 and 128 ranks in turn, in four stretches.
Ints machines_for(Layout layout, int count) {
    Ints machines;
    for (int machine = 0; machine < count; ++machine) {
        constexpr int uneven[] = {96, 128, 160, 128};
        machines.insert(machines.end(), layout == Layout::uneven ? uneven[machine * 4 / count] : 128, machine);
    }
    for (int rank = 0; layout == Layout::round_robin && rank < std::ssize(machines); ++rank)
        machines[rank] = rank % count;
    return machines;
}

// On a torus each machine's box has all of its faces towards others. `faces` is half the least surface of 128 cells.
void expect_boxes(const Ints& dims, int faces) {
    const int count = std::accumulate(dims.begin(), dims.end(), 1, std::multiplies()) / 128;
    for (const auto& [layout, name] :
         {std::pair(Layout::block, "block"), {Layout::round_robin, "round-robin"}, {Layout::uneven, "uneven"}}) {
        const Outcome outcome = reorder(machines_for(layout, count), dims, std::vector<bool>(dims.size(), true));
        std::printf("%d machines, %zu dimensions, %s: %ld pairs without reordering, %ld with it\n", count, dims.size(),
                    name, outcome.before, outcome.after);
        EXPECT_LE(outcome.after, count * faces * (layout == Layout::uneven ? 1.05 : 1));
        EXPECT_LT(outcome.bytes_kept, 8192);
    }
}

TEST(GridOrder, GivesBoxesToAHundredMachines) {
    expect_boxes({160, 80}, 16 + 8);
    expect_boxes({32, 20, 20}, 32 + 32 + 16);
}

TEST(GridOrder, GivesBoxesToTenThousandMachines) { expect_boxes({128, 100, 100}, 32 + 32 + 16); }

TEST(GridOrder, NeedsNoBoxThatFillsTheGrid) {
    Ints machines(47 * 200);
    for (int rank = 0; rank < std::ssize(machines); ++rank) machines[rank] = rank / 47;
    // The only such box is a line of 47, with 48 pairs a machine. A square of 7 by 7 has 14.
    EXPECT_LT(reorder(machines, {100, 94}, {true, true}).after, 200 * 16);
}

}  // namespace
}  // namespace tern
