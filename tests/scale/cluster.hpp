// A pretended cluster: where its ranks are, and what its hardware takes for each thing that they do.
#pragma once

#include <string>
#include <vector>

#include "base/types.hpp"
#include "launch/job.hpp"

namespace scale {

using tern::Count;

// In nanoseconds, for nodes of two server processors on 200 Gbit/s InfiniBand. These are round figures, not
// measurements; nothing but the network adapters is ever contended.
namespace cost {
inline constexpr double copy_per_byte = 0.1;   // also of combining
inline constexpr double wire_per_byte = 0.04;  // of a node, in each direction
inline constexpr double wire_per_message = 10;
inline constexpr double local_call = 40;  // to send or to receive
inline constexpr double network_call = 250;
inline constexpr double cache_latency = 100;
inline constexpr double socket_latency = 200;
inline constexpr double node_latency = 400;
inline constexpr double network_latency = 1500;
}  // namespace cost

struct Cluster {
    enum class Layout { block, round_robin, uneven, shuffled };

    // With the last two layouts, nodes have from half as many ranks up to `ranks_each`.
    Cluster(int nodes, int ranks_each, Layout layout = Layout::block);
    explicit Cluster(const std::vector<int>& node_of_each_rank);

    int size() const { return placement.rank_count(); }
    // Of the rank in a seat. A socket has 64 cores, and a cache group 8.
    tern::launch::Location location(int index) const;

    tern::launch::Placement placement;
    bool alternates_sockets = false;
    bool is_crowded = false;
};

}  // namespace scale
