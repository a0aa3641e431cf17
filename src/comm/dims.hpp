// MPI_Dims_create: the most even grid for a number of nodes.
#pragma once

#include <span>

namespace tern {

// Replaces the zeros in `dims` by extents that never increase and bring the product to `nodes`. Of all such choices
// it takes the one with the least gap between largest and smallest, and then the largest of the small extents.
void create_dims(int nodes, std::span<int> dims);

}  // namespace tern
