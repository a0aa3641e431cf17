// Long broadcasts and reductions over several machines. Each segment of the data is cut into columns, and each column
// has a leader of its own on every machine. While the leaders move one segment over the network, the ranks of each
// machine reduce the next and copy the last in shared segments.
#pragma once

#include "coll/bundle.hpp"
#include "coll/call.hpp"

namespace tern::coll {

// Whether a reduction of this many bytes is long enough. It also needs a kernel.
bool suits_columns(const Geometry& geometry, Count bytes);

// Of the first `bytes` of the buffer.
Task bcast_in_columns(Call& call, Buffer buffer, Count bytes, int root);
Task reduce_in_columns(Call& call, Buffer in, Buffer out, const Op& op, int root);

// `out` gets the result from `offset` bytes on.
Task allreduce_in_columns(Call& call, Buffer in, Buffer out, Count offset, Kernel kernel);

// `in` has a block for each rank. `out` may be the rank's own.
Task reduce_scatter_in_columns(Call& call, const Blocks& in, Buffer out, Kernel kernel);

}  // namespace tern::coll
