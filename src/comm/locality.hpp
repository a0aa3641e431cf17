// Splitting a communicator by the hardware that its processes share.
#pragma once

#include "comm/communicator.hpp"

namespace tern {

enum class SplitType { none, shared, hardware_guided, hardware_unguided, resource_guided };

// Null for a process that belongs to no part. `info` may be null; an unguided split names its parts there.
Ref<Communicator> split_by_type(Communicator& comm, SplitType type, int key, Info* info);

}  // namespace tern
