#include <algorithm>

#include "comm/members.hpp"

namespace test {
namespace {

int topology_of(MPI_Comm comm) {
    int kind = -1;
    MPI_Topo_test(comm, &kind);
    return kind;
}

TEST(Graph, QueriesMatchTheModel) {
    Random random(3);
    for (int round = 0; round < 20; ++round) {
        const int nodes = random.between(0, size);
        std::vector<Members> neighbors(nodes);
        std::vector<int> index, edges;
        for (Members& list : neighbors) {
            for (int count = random.between(0, 4); count > 0; --count) list.push_back(random.between(0, nodes - 1));
            edges.insert(edges.end(), list.begin(), list.end());
            index.push_back(edges.size());
        }
        Comm graph;
        MPI_Graph_create(MPI_COMM_WORLD, nodes, index.data(), edges.data(), 0, &graph.handle);
        expect_members(graph.handle, sequence(nodes));
        int mapped = -1;
        MPI_Graph_map(MPI_COMM_WORLD, nodes, index.data(), edges.data(), &mapped);
        EXPECT_EQ(mapped, rank < nodes ? rank : MPI_UNDEFINED);
        if (rank >= nodes) continue;

        EXPECT_EQ(topology_of(graph.handle), MPI_GRAPH);
        int node_count = -1, edge_count = -1;
        MPI_Graphdims_get(graph.handle, &node_count, &edge_count);
        std::vector<int> found_index(node_count), found_edges(edge_count);
        MPI_Graph_get(graph.handle, node_count, edge_count, found_index.data(), found_edges.data());
        EXPECT_EQ(found_index, index);
        EXPECT_EQ(found_edges, edges);
        for (int node = 0; node < nodes; ++node) {
            int count = -1;
            MPI_Graph_neighbors_count(graph.handle, node, &count);
            Members found(count);
            MPI_Graph_neighbors(graph.handle, node, count, found.data());
            EXPECT_EQ(found, neighbors[node]);
        }
    }
}

// One end of each of a process's edges.
struct Ends {
    explicit Ends(int count = 0) : ranks(count), weights(count) {}
    void add(int end, int weight) {
        ranks.push_back(end);
        weights.push_back(weight);
    }
    int* weights_argument(bool weighted) {
        return !weighted ? MPI_UNWEIGHTED : weights.empty() ? MPI_WEIGHTS_EMPTY : weights.data();
    }
    std::vector<std::pair<int, int>> sorted() const {
        std::vector<std::pair<int, int>> pairs;
        for (std::size_t i = 0; i < ranks.size(); ++i) pairs.emplace_back(ranks[i], weights[i]);
        std::sort(pairs.begin(), pairs.end());
        return pairs;
    }

    std::vector<int> ranks, weights;
};

struct Adjacency {
    Ends sources, destinations;
};

Adjacency adjacency_of(MPI_Comm comm, bool weighted) {
    EXPECT_EQ(topology_of(comm), MPI_DIST_GRAPH);
    int in = -1, out = -1, has_weights = -1;
    MPI_Dist_graph_neighbors_count(comm, &in, &out, &has_weights);
    EXPECT_EQ(has_weights, weighted);
    Adjacency found{Ends(in), Ends(out)};
    MPI_Dist_graph_neighbors(comm, in, found.sources.ranks.data(), found.sources.weights_argument(weighted), out,
                             found.destinations.ranks.data(), found.destinations.weights_argument(weighted));
    return found;
}

TEST(DistributedGraph, BothConstructorsMatchTheModel) {
    Random random(4);
    for (int round = 0; round < 20; ++round) {
        const bool weighted = round % 2 == 0;
        Adjacency own;
        std::vector<int> sources, degrees;
        Ends declared;
        for (int fans = random.between(0, 2 * size); fans > 0; --fans) {
            const bool declares = random.between(0, size - 1) == rank;
            const int source = random.between(0, size - 1), degree = random.between(0, 3);
            if (declares) {
                sources.push_back(source);
                degrees.push_back(degree);
            }
            for (int edge = 0; edge < degree; ++edge) {
                const int destination = random.between(0, size - 1), weight = weighted ? random.between(0, 99) : 0;
                if (declares) declared.add(destination, weight);
                if (source == rank) own.destinations.add(destination, weight);
                if (destination == rank) own.sources.add(source, weight);
            }
        }

        Comm general, adjacent;
        MPI_Dist_graph_create(MPI_COMM_WORLD, sources.size(), sources.data(), degrees.data(), declared.ranks.data(),
                              declared.weights_argument(weighted), MPI_INFO_NULL, 0, &general.handle);
        expect_members(general.handle, sequence(size));
        Adjacency found = adjacency_of(general.handle, weighted);
        EXPECT_EQ(found.sources.sorted(), own.sources.sorted());
        EXPECT_EQ(found.destinations.sorted(), own.destinations.sorted());

        MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, own.sources.ranks.size(), own.sources.ranks.data(),
                                       own.sources.weights_argument(weighted), own.destinations.ranks.size(),
                                       own.destinations.ranks.data(), own.destinations.weights_argument(weighted),
                                       MPI_INFO_NULL, 0, &adjacent.handle);
        found = adjacency_of(adjacent.handle, weighted);
        EXPECT_EQ(found.sources.ranks, own.sources.ranks);
        EXPECT_EQ(found.sources.weights, own.sources.weights);
        EXPECT_EQ(found.destinations.ranks, own.destinations.ranks);
        EXPECT_EQ(found.destinations.weights, own.destinations.weights);
    }
}

TEST(DistributedGraph, ShortArraysGetTheFirstNeighbors) {
    const int sources[] = {previous_rank(), rank}, destinations[] = {next_rank(), rank}, weights[] = {3, 4};
    Comm ring;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, sources, weights, 2, destinations, weights, MPI_INFO_NULL, 0,
                                   &ring.handle);
    Members found = {-1, -1}, found_weights = {-1, -1};
    MPI_Dist_graph_neighbors(ring.handle, 1, found.data(), found_weights.data(), 0, nullptr, MPI_UNWEIGHTED);
    EXPECT_EQ(found, (Members{previous_rank(), -1}));
    EXPECT_EQ(found_weights, (Members{3, -1}));
}

TEST(Graphs, RefuseBadArguments) {
    const ReturnErrors returning;
    MPI_Comm result;
    const int one = 1, negative = -1;
    const std::vector<int> no_edges(size + 1);
    EXPECT_ERROR(MPI_Graph_create(MPI_COMM_WORLD, size + 1, no_edges.data(), &one, 0, &result), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Graph_create(MPI_COMM_WORLD, 1, &negative, &one, 0, &result), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Graph_create(MPI_COMM_WORLD, 1, &one, &one, 0, &result), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &rank, &one, &size, &one, MPI_INFO_NULL, 0, &result),
                 MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &rank, &negative, &rank, &one, MPI_INFO_NULL, 0, &result),
                 MPI_ERR_ARG);
    EXPECT_ERROR(
        MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &rank, &negative, 1, &rank, &one, MPI_INFO_NULL, 0, &result),
        MPI_ERR_ARG);
}

}  // namespace
}  // namespace test
