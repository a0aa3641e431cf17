// What all virtual topologies share. A topology is one process's view and never changes, so duplicates of a
// communicator share it. Ranks are never reordered.
#pragma once

#include <span>
#include <vector>

#include "base/object.hpp"

namespace tern {

enum class TopologyKind { none, cartesian, graph, distributed_graph };

// In the order of the neighbourhood collectives. A Cartesian grid has, for each dimension, the neighbour below and
// the one above, or proc_null.
struct Neighbours {
    std::span<const int> sources;
    std::span<const int> destinations;
    bool cartesian;
};

class Topology : public Object {
public:
    virtual TopologyKind kind() const = 0;
    virtual Neighbours neighbours() const = 0;
};

}  // namespace tern
