// Compares the clocks of a job's machines.
#pragma once

#include <optional>

#include "base/system.hpp"

namespace tern::tool {

struct ClockReading {
    Nanoseconds own;
    Nanoseconds behind_rank_0;
};

// All ranks of the job call this together. The first rank of each machine but rank 0's gets a reading.
std::optional<ClockReading> compare_clocks();

}  // namespace tern::tool
