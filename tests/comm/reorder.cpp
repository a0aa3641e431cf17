// MPI_Cart_create with reordering, judged by the pairs of neighbours that are on different machines.
#include <cstdio>

#include "comm/members.hpp"

namespace test {
namespace {

using Ints = std::vector<int>;

Members own_machine() {
    Comm machine;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine.handle);
    return Group(machine.handle).members();
}

// Collective over the world. The neighbours say themselves who they are.
int halo_of(MPI_Comm grid, int dimensions, const Members& machine) {
    int halo = 0;
    if (grid != MPI_COMM_NULL) {
        Ints neighbours(2 * dimensions, rank);
        MPI_Neighbor_allgather(&rank, 1, MPI_INT, neighbours.data(), 1, MPI_INT, grid);
        for (const int neighbour : neighbours) halo += place_in(machine, neighbour) == MPI_UNDEFINED;
    }
    MPI_Allreduce(MPI_IN_PLACE, &halo, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return halo / 2;
}

void expect_layers(MPI_Comm grid, const Ints& dims) {
    Ints remain(dims.size(), 1);
    remain.back() = 0;
    Comm layer;
    MPI_Cart_sub(grid, remain.data(), &layer.handle);
    const Members all = Group(grid).members();
    Members expected;
    for (int cell = rank_in(grid) % dims.back(); cell < std::ssize(all); cell += dims.back())
        expected.push_back(all[cell]);
    expect_members(layer.handle, expected);
}

// The halo without and with reordering.
std::pair<int, int> check_grid(MPI_Comm parent, const Ints& dims, const Ints& periods) {
    const int dimensions = static_cast<int>(dims.size());
    Comm plain, reordered;
    MPI_Cart_create(parent, dimensions, dims.data(), periods.data(), 0, &plain.handle);
    MPI_Cart_create(parent, dimensions, dims.data(), periods.data(), 1, &reordered.handle);
    const Members machine = own_machine();
    const int before = halo_of(plain.handle, dimensions, machine);
    const int after = halo_of(reordered.handle, dimensions, machine);
    EXPECT_LE(after, before);

    int mapped = -1;
    MPI_Cart_map(parent, dimensions, dims.data(), periods.data(), &mapped);
    EXPECT_EQ(mapped, reordered.handle == MPI_COMM_NULL ? MPI_UNDEFINED : rank_in(reordered.handle));
    EXPECT_EQ(plain.handle == MPI_COMM_NULL, reordered.handle == MPI_COMM_NULL);
    if (plain.handle != MPI_COMM_NULL) {
        EXPECT_EQ(rank_in(plain.handle), rank_in(parent));
        EXPECT_EQ(compare(plain.handle, reordered.handle), after < before ? MPI_SIMILAR : MPI_CONGRUENT);
        expect_members(reordered.handle, Group(reordered.handle).members());
        expect_layers(reordered.handle, dims);
    }
    return {before, after};
}

TEST(Reorder, NeverAddsHalo) {
    Random random(6);
    for (int round = 0; round < 12; ++round) {
        Ints dims(random.between(1, 3)), periods;
        MPI_Dims_create(random.between((size + 1) / 2, size), dims.size(), dims.data());
        std::shuffle(dims.begin(), dims.end(), random.engine());
        while (periods.size() < dims.size()) periods.push_back(random.one_in(2));
        const int keys[] = {rank, -rank, rank * rank % 7};
        Comm parent;
        MPI_Comm_split(MPI_COMM_WORLD, 0, keys[round % 3], &parent.handle);
        check_grid(parent.handle, dims, periods);
    }
}

TEST(Reorder, GivesMachinesBlocks) {
    NEEDS_RANKS(35);
    const auto [before, after] = check_grid(MPI_COMM_WORLD, size == 35 ? Ints{5, 7} : Ints{6, 6}, {0, 0});
    if (rank == 0) std::printf("pairs between machines: %d without reordering, %d with it\n", before, after);
    if (std::ssize(own_machine()) == size) GTEST_SKIP();
    EXPECT_LT(after, before);
    if (size > 35) {
        EXPECT_EQ(after, 12);  // four machines with a square each
    }
}

}  // namespace
}  // namespace test
