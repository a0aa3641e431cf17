// The parts of the machine that the calling thread is bound within. hwloc tells them; it is loaded at the first
// question, and these functions throw if it is not installed. Types are named as in "hwloc://NUMANode".
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/info.hpp"

namespace tern {

struct HardwareLevel {
    std::string type;
    // Equal for the processes of a machine that share the part. Empty if the thread may run in several parts.
    std::optional<int> part;
};

// From the whole machine down to its hardware threads. Processes on one machine get the same types.
std::vector<HardwareLevel> hardware_levels();

// The same for one type, with or without "hwloc://". Empty if there is no such type.
std::optional<int> hardware_part(std::string_view type);

// For each type, whether the thread is bound within one part.
Ref<Info> describe_hardware();

}  // namespace tern
