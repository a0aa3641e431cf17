// Splitting a communicator by the hardware that its processes share.
#pragma once

#include "comm/communicator.hpp"

namespace tern {

enum class SplitType { none, shared };

// Null for a process that belongs to no part. `info` may be null.
Ref<Communicator> split_by_type(Communicator& comm, SplitType type, int key, const Info* info);

}  // namespace tern
