// Graph topologies: the old kind, of which every process holds the whole, and the distributed kind, of which each
// holds its own edges.
#pragma once

#include <optional>
#include <tuple>

#include "comm/communicator.hpp"

namespace tern {

class Graph final : public Topology {
public:
    // Throws unless the communicator has a graph topology.
    static const Graph& of(const Communicator& comm) {
        return static_cast<const Graph&>(comm.topology_of_kind(TopologyKind::graph));
    }

    // The length of the edge array that goes with `index`. Throws if the index ever falls.
    static int edge_count(std::span<const int> index);

    Graph(std::vector<int> index, std::vector<int> edges, int own_rank)
        : index_(std::move(index)), edges_(std::move(edges)), own_rank_(own_rank) {}

    TopologyKind kind() const override { return TopologyKind::graph; }
    Neighbours neighbours() const override { return {neighbours_of(own_rank_), neighbours_of(own_rank_), false}; }

    const std::vector<int>& index() const { return index_; }
    const std::vector<int>& edges() const { return edges_; }
    std::span<const int> neighbours_of(int rank) const;

private:
    std::vector<int> index_;  // where each node's edges end
    std::vector<int> edges_;
    int own_rank_;
};

// This process's rank in such a graph, or `undefined`.
int map_to_graph(Communicator& comm, std::span<const int> index, std::span<const int> edges);

// Null for the processes that the graph has no node for.
Ref<Communicator> create_graph(Communicator& comm, std::vector<int> index, std::vector<int> edges);

// Empty for MPI_UNWEIGHTED.
using Weights = std::optional<std::span<const int>>;

class DistributedGraph final : public Topology {
public:
    // The far ends of edges. There are no weights in an unweighted graph.
    struct Ends {
        std::vector<int> ranks;
        std::vector<int> weights;
    };

    // Throws unless the communicator has a distributed graph topology.
    static const DistributedGraph& of(const Communicator& comm) {
        return static_cast<const DistributedGraph&>(comm.topology_of_kind(TopologyKind::distributed_graph));
    }

    TopologyKind kind() const override { return TopologyKind::distributed_graph; }
    Neighbours neighbours() const override { return {sources.ranks, destinations.ranks, false}; }

    // The number of sources and of destinations, and whether there are weights.
    std::tuple<int, int, bool> degrees() const { return {sources.ranks.size(), destinations.ranks.size(), weighted}; }

    Ends sources;
    Ends destinations;
    bool weighted = false;
};

// The number of edges that leave nodes of these degrees.
int total_degree(std::span<const int> degrees);

// Each process gives its own edges, whose order is kept.
Ref<Communicator> create_adjacent_graph(Communicator& comm, std::span<const int> sources, Weights source_weights,
                                        std::span<const int> destinations, Weights destination_weights,
                                        const Info* info);

// Any process gives any edges. Each ends up with its own, in the order of the ranks that gave them.
Ref<Communicator> create_distributed_graph(Communicator& comm, std::span<const int> sources,
                                           std::span<const int> degrees, std::span<const int> destinations,
                                           Weights weights, const Info* info);

}  // namespace tern
