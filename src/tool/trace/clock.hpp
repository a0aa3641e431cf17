// Compares the clocks of a job's machines.
#pragma once

#include <optional>

#include "base/system.hpp"
#include "p2p/context.hpp"

namespace tern::tool {

struct ClockReading {
    Nanoseconds own;
    Nanoseconds behind_rank_0;
};

// The job's ranks, or its survivors, call this together. The first rank of each machine but rank 0's gets a reading,
// unless one of the two is lost.
std::optional<ClockReading> compare_clocks(const Context& among);

}  // namespace tern::tool
