#include <algorithm>
#include <climits>

#include "comm/members.hpp"

namespace test {
namespace {

using Ints = std::vector<int>;

Ints created_dims(int nodes, Ints dims) {
    MPI_Dims_create(nodes, dims.size(), dims.data());
    return dims;
}

// The least gap between the largest and the smallest of `count` factors.
int least_gap(int product, int count, int low = INT_MAX, int high = 0) {
    if (count == 1) return std::max(high, product) - std::min(low, product);
    int gap = INT_MAX;
    for (int factor = 1; factor <= product; ++factor)
        if (product % factor == 0)
            gap = std::min(gap, least_gap(product / factor, count - 1, std::min(low, factor), std::max(high, factor)));
    return gap;
}

TEST(Dims, AreAsEvenAsASearchFinds) {
    for (int nodes = 1 + rank; nodes <= 400; nodes += size)
        for (int count = 1; count <= 4; ++count) {
            const Ints dims = created_dims(nodes, Ints(count));
            EXPECT_EQ(std::accumulate(dims.begin(), dims.end(), 1, std::multiplies()), nodes);
            EXPECT_TRUE(std::is_sorted(dims.rbegin(), dims.rend()));
            EXPECT_EQ(dims.front() - dims.back(), least_gap(nodes, count));
        }
}

TEST(Dims, KeepGivenExtentsAndTakeAnySize) {
    EXPECT_EQ(created_dims(6, {0, 3, 0}), (Ints{2, 3, 1}));
    EXPECT_EQ(created_dims(5040, Ints(3)), (Ints{21, 16, 15}));  // not 20, 18, 14
    EXPECT_EQ(created_dims(1, {}), Ints{});
    EXPECT_EQ(created_dims(INT_MAX, {0, 0}), (Ints{INT_MAX, 1}));
    Ints twos(1000, 1);
    std::fill_n(twos.begin(), 30, 2);
    EXPECT_EQ(created_dims(1 << 30, Ints(1000)), twos);
    EXPECT_EQ(created_dims(2'095'133'040, Ints(12)), (Ints{19, 17, 13, 11, 7, 5, 4, 4, 3, 3, 3, 3}));

    const ReturnErrors returning;
    int dims[] = {0, 3, -1};
    EXPECT_ERROR(MPI_Dims_create(7, 2, dims), MPI_ERR_DIMS);
    EXPECT_ERROR(MPI_Dims_create(6, 3, dims), MPI_ERR_DIMS);
    EXPECT_ERROR(MPI_Dims_create(6, 1, dims + 1), MPI_ERR_DIMS);
}

// A random grid that fits the world.
struct Grid {
    explicit Grid(Random& random) {
        for (int count = random.between(0, 3); count > 0; --count) {
            dims.push_back(random.between(1, size / nodes));
            periods.push_back(random.between(0, 1));
            nodes *= dims.back();
        }
        MPI_Cart_create(MPI_COMM_WORLD, dims.size(), dims.data(), periods.data(), 0, &comm.handle);
    }

    Ints coords_of(int node) const {
        Ints coords(dims.size());
        for (std::size_t i = dims.size(); i-- > 0; node /= dims[i]) coords[i] = node % dims[i];
        return coords;
    }

    int node_at(Ints coords) const {
        for (std::size_t i = 0; i < dims.size(); ++i)
            if (periods[i]) coords[i] = (coords[i] + 100 * dims[i]) % dims[i];
        for (int node = 0; node < nodes; ++node)
            if (coords_of(node) == coords) return node;
        return MPI_PROC_NULL;
    }

    Ints dims, periods;
    int nodes = 1;
    Comm comm;
};

void expect_grid(MPI_Comm comm, const Ints& dims, const Ints& periods, const Ints& coords) {
    int kind = -1, count = -1;
    MPI_Topo_test(comm, &kind);
    EXPECT_EQ(kind, MPI_CART);
    MPI_Cartdim_get(comm, &count);
    Ints found_dims(count), found_periods(count), found_coords(count);
    MPI_Cart_get(comm, count, found_dims.data(), found_periods.data(), found_coords.data());
    EXPECT_EQ(found_dims, dims);
    EXPECT_EQ(found_periods, periods);
    EXPECT_EQ(found_coords, coords);
}

TEST(Cartesian, QueriesMatchTheModel) {
    Random random(1);
    for (int round = 0; round < 30; ++round) {
        const Grid grid(random);
        expect_members(grid.comm.handle, sequence(grid.nodes));
        int mapped = -1;
        MPI_Cart_map(MPI_COMM_WORLD, grid.dims.size(), grid.dims.data(), grid.periods.data(), &mapped);
        EXPECT_EQ(mapped, rank < grid.nodes ? rank : MPI_UNDEFINED);
        if (rank >= grid.nodes) continue;

        Comm copy;
        MPI_Comm_dup(grid.comm.handle, &copy.handle);
        expect_grid(copy.handle, grid.dims, grid.periods, grid.coords_of(rank));
        for (int node = 0; node < grid.nodes; ++node) {
            Ints coords(grid.dims.size());
            MPI_Cart_coords(copy.handle, node, coords.size(), coords.data());
            EXPECT_EQ(coords, grid.coords_of(node));
            for (std::size_t i = 0; i < coords.size(); ++i) coords[i] += grid.periods[i] * (node - 2) * grid.dims[i];
            int found = -1;
            MPI_Cart_rank(copy.handle, coords.data(), &found);
            EXPECT_EQ(found, node);
        }
        for (std::size_t direction = 0; direction < grid.dims.size(); ++direction)
            for (int steps = -4; steps <= 4; ++steps) {
                int source = -1, destination = -1;
                MPI_Cart_shift(copy.handle, direction, steps, &source, &destination);
                Ints behind = grid.coords_of(rank), ahead = behind;
                behind[direction] -= steps;
                ahead[direction] += steps;
                EXPECT_EQ(source, grid.node_at(behind));
                EXPECT_EQ(destination, grid.node_at(ahead));
            }
    }
}

TEST(Cartesian, SubgridsMatchTheModel) {
    Random random(2);
    for (int round = 0; round < 30; ++round) {
        const Grid grid(random);
        Ints remain, dims, periods, coords;
        Members members = sequence(grid.nodes);
        for (std::size_t i = 0; i < grid.dims.size(); ++i) {
            remain.push_back(random.between(0, 1));
            const int own = grid.coords_of(rank)[i];
            if (remain[i]) {
                dims.push_back(grid.dims[i]);
                periods.push_back(grid.periods[i]);
                coords.push_back(own);
            } else {
                std::erase_if(members, [&](int node) { return grid.coords_of(node)[i] != own; });
            }
        }
        if (rank >= grid.nodes) continue;
        Comm part;
        MPI_Cart_sub(grid.comm.handle, remain.data(), &part.handle);
        expect_members(part.handle, members);
        expect_grid(part.handle, dims, periods, coords);
    }
}

TEST(Cartesian, RefusesBadArguments) {
    const ReturnErrors returning;
    int huge[] = {INT_MAX, INT_MAX, INT_MAX}, no[] = {0, 0, 0}, value = 0;
    Comm line, split;
    line.handle = MPI_COMM_SELF;
    EXPECT_ERROR(MPI_Cart_create(MPI_COMM_WORLD, 3, huge, no, 0, &line.handle), MPI_ERR_ARG);
    EXPECT_EQ(line.handle, MPI_COMM_NULL);
    EXPECT_ERROR(MPI_Cart_create(MPI_COMM_WORLD, 1, no, no, 0, &line.handle), MPI_ERR_DIMS);
    EXPECT_ERROR(MPI_Cartdim_get(MPI_COMM_WORLD, &value), MPI_ERR_TOPOLOGY);
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, no, 1, &line.handle);
    EXPECT_ERROR(MPI_Cart_rank(line.handle, &size, &value), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Cart_coords(line.handle, size, 1, &value), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Cart_coords(line.handle, 0, 0, &value), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Cart_shift(line.handle, 1, 1, &value, &value), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Graphdims_get(line.handle, &value, &value), MPI_ERR_TOPOLOGY);

    MPI_Comm_split(line.handle, 0, 0, &split.handle);
    MPI_Topo_test(split.handle, &value);
    EXPECT_EQ(value, MPI_UNDEFINED);
}

}  // namespace
}  // namespace test
