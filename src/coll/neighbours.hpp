// A rank's neighbours in a topology, in the order of the neighbourhood collectives' blocks.
#pragma once

#include <span>

namespace tern::coll {

// The lists live as long as the communicator.
// A Cartesian grid has, for each dimension, the neighbour below and the one above, or proc_null.
struct Neighbours {
    std::span<const int> sources;
    std::span<const int> destinations;
    bool cartesian = false;
};

}  // namespace tern::coll
