// The weights of distributed graphs, for which MPI_UNWEIGHTED and MPI_WEIGHTS_EMPTY may stand.
#pragma once

#include "comm/graph.hpp"
#include "kinds/values.hpp"

namespace tern::binding {

template <class Item>
std::optional<std::span<Item>> weights_of(Item* weights, Count length, const char* name) {
    if (weights == MPI_UNWEIGHTED) return {};
    if (length > 0 && weights == MPI_WEIGHTS_EMPTY)
        fail(ErrorClass::arg, "{} is MPI_WEIGHTS_EMPTY, but there are {} edges", name, length);
    required_array(weights, length, name);
    return std::span(weights, length);
}

// Stores as many weights as the program wants and has room for, and returns the ranks.
inline std::span<const int> report_ends(const DistributedGraph::Ends& ends, int* weights, Count room,
                                        const char* name) {
    const Count count = std::min(room, std::ssize(ends.weights));
    if (weights_of(weights, count, name)) std::copy_n(ends.weights.begin(), count, weights);
    return ends.ranks;
}

}  // namespace tern::binding
