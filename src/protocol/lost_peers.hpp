// What becomes of the transfers that are under way with a process when it dies.
#pragma once

#include "base/types.hpp"

namespace tern {

// For a process in the log of losses: fails every transfer that has met it, and drops its unreceived messages.
// Receives that are only posted know a rank and no process, so they are left to the caller. Needs all shards.
void lose_peer(ProcessId process);

}  // namespace tern
