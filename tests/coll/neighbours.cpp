// The neighbourhood collectives, against a model that numbers each edge.
#include "forms.hpp"

using namespace test;

namespace {

// What arrives in one block: the sender's rank, and which of its blocks it is.
struct Edge {
    int source;
    int block;
};

// Runs all five collectives in all forms. The sender's block `i` has `i + 1` items in the `v` and `w` forms.
void check_neighbourhood(MPI_Comm comm, const std::vector<Edge>& edges, int outdegree) {
    const int indegree = static_cast<int>(edges.size());
    const Spacing dense(0), sparse(1);
    for (const Form form : forms) {
        for (const bool varying : {false, true}) {
            const Blocks out(
                outdegree, [&](int block) { return varying ? block + 1 : 2; }, varying);
            const Blocks in(
                indegree, [&](int block) { return varying ? edges[block].block + 1 : 2; }, varying);
            const Ints sent = out.filled(dense, [&](int block) { return message(rank, block, out.counts[block]); });
            const auto expected = [&](const Blocks& blocks, bool same_to_all) {
                return blocks.filled(sparse, [&](int i) {
                    if (edges[i].source == MPI_PROC_NULL) return Ints();
                    return message(edges[i].source, same_to_all ? 0 : edges[i].block, blocks.counts[i]);
                });
            };

            Ints got = sparse.blank(in.end);
            if (varying)
                COLLECTIVE(form, got, Neighbor_alltoallv, neighbor_alltoallv, sent.data(), Array(out.counts),
                           Array(out.starts), MPI_INT, got.data(), Array(in.counts), Array(in.starts), sparse.type,
                           comm);
            else
                COLLECTIVE(form, got, Neighbor_alltoall, neighbor_alltoall, sent.data(), 2, MPI_INT, got.data(), 2,
                           sparse.type, comm);
            EXPECT_SAME(got, expected(in, false));

            Ints out_offsets = out.starts, in_offsets = in.starts;
            for (int& offset : out_offsets) offset *= dense.item_bytes();
            for (int& offset : in_offsets) offset *= sparse.item_bytes();
            const std::vector out_types(outdegree, dense.type), in_types(indegree, sparse.type);
            got = sparse.blank(in.end);
            COLLECTIVE(form, got, Neighbor_alltoallw, neighbor_alltoallw, sent.data(), Array(out.counts),
                       Array(out_offsets), out_types.data(), got.data(), Array(in.counts), Array(in_offsets),
                       in_types.data(), comm);
            EXPECT_SAME(got, expected(in, false));

            const auto count_from = [&](int source) { return varying ? (source + 3) % 3 : 2; };
            const Blocks gathered(
                indegree, [&](int i) { return count_from(std::max(edges[i].source, 0)); }, varying);
            const Ints mine = message(rank, 0, count_from(rank));
            got = sparse.blank(gathered.end);
            if (varying)
                COLLECTIVE(form, got, Neighbor_allgatherv, neighbor_allgatherv, mine.data(), count_from(rank), MPI_INT,
                           got.data(), Array(gathered.counts), Array(gathered.starts), sparse.type, comm);
            else
                COLLECTIVE(form, got, Neighbor_allgather, neighbor_allgather, mine.data(), 2, MPI_INT, got.data(), 2,
                           sparse.type, comm);
            EXPECT_SAME(got, expected(gathered, true));
        }
    }
    MPI_Comm_free(&comm);
}

}  // namespace

// Periodic dimensions of one and of two ranks have the same neighbour on both sides.
TEST(Neighbourhood, OnAGridWhatIsSentDownArrivesFromAbove) {
    for (const int periodic : {0, 1}) {
        const int sizes[] = {size % 2 ? size : size / 2, 1, size % 2 ? 1 : 2}, periods[] = {periodic, 1, 1};
        MPI_Comm grid;
        MPI_Cart_create(MPI_COMM_WORLD, 3, sizes, periods, 0, &grid);
        std::vector<Edge> edges;
        for (int dimension = 0; dimension < 3; ++dimension) {
            int below = 0, above = 0;
            MPI_Cart_shift(grid, dimension, 1, &below, &above);
            edges.push_back({below, 2 * dimension + 1});
            edges.push_back({above, 2 * dimension});
        }
        check_neighbourhood(grid, edges, 6);
    }
}

TEST(Neighbourhood, RepeatedEdgesOfAGraphKeepTheirOrder) {
    const int destinations[] = {next_rank(), rank, next_rank()};
    const int sources[] = {previous_rank(), rank, previous_rank()};
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 3, sources, MPI_UNWEIGHTED, 3, destinations, MPI_UNWEIGHTED,
                                   MPI_INFO_NULL, 0, &graph);
    check_neighbourhood(graph, {{previous_rank(), 0}, {rank, 1}, {previous_rank(), 2}}, 3);
}

TEST(Neighbourhood, RanksMayHaveNoSourcesOrNoDestinations) {
    const Ints others = sequence(size - 1, 1);
    const int hub = 0, outdegree = rank == 0 ? size - 1 : 0;
    MPI_Comm star;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, rank > 0, &hub, MPI_UNWEIGHTED, outdegree, others.data(),
                                   MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &star);
    check_neighbourhood(star, std::vector<Edge>(rank > 0, {hub, rank - 1}), outdegree);
}
