#include "cluster.hpp"

#include <algorithm>
#include <random>

namespace scale {
namespace {

std::vector<int> nodes_of_ranks(int nodes, int ranks_each, Cluster::Layout layout) {
    using enum Cluster::Layout;
    std::mt19937 random(nodes);
    std::vector<int> of_rank;
    for (int node = 0; node < nodes; ++node) {
        const int missing =
            layout == uneven || layout == shuffled ? static_cast<int>(random() % (ranks_each / 2 + 1)) : 0;
        of_rank.insert(of_rank.end(), ranks_each - missing, node);
    }
    if (layout == shuffled) std::ranges::shuffle(of_rank, random);
    for (int rank = 0; layout == round_robin && rank < std::ssize(of_rank); ++rank) of_rank[rank] = rank % nodes;
    return of_rank;
}

}  // namespace

Cluster::Cluster(int nodes, int ranks_each, Layout layout) : Cluster(nodes_of_ranks(nodes, ranks_each, layout)) {}

Cluster::Cluster(const std::vector<int>& node_of_each_rank)
    : placement(tern::launch::Placement::of(node_of_each_rank)) {}

tern::launch::Location Cluster::location(int index) const {
    const int core = alternates_sockets ? index % 2 * 64 + index / 2 : index;
    return {core / 64, core / 8};
}

}  // namespace scale
