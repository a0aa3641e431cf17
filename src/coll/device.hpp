// Reductions of buffers on a GPU. The host combines copies of them, by the algorithm that the other ranks use.
// Collectives that only move data need none of this: their messages and copies take any memory.
#pragma once

#include "coll/collective.hpp"
#include "gpu/memory.hpp"

namespace tern::coll {

class Call;

bool reduces_on_device(const Collective& collective);

// `algorithm` gets the same collective with buffers of the host's.
Task reduce_through_host(const Collective& collective, Call& call, Task (*algorithm)(const Collective&, Call&));

// MPI_Reduce_local.
void reduce_anywhere(const Buffer& in, const Buffer& inout, Op& op);

}  // namespace tern::coll
