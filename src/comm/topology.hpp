// What all virtual topologies share. A topology is one process's view and never changes, so duplicates of a
// communicator share it. Ranks are never reordered.
#pragma once

#include <span>
#include <vector>

#include "base/object.hpp"
#include "coll/neighbours.hpp"

namespace tern {

enum class TopologyKind { none, cartesian, graph, distributed_graph };

using coll::Neighbours;

class Topology : public Object {
public:
    virtual TopologyKind kind() const = 0;
    virtual Neighbours neighbours() const = 0;
};

}  // namespace tern
