// Turns a datatype's loops into few copies of the driver's: one of two or three dimensions for what is strided, and
// lists for the rest. Only the data is read and written, never a gap.
#pragma once

#include "gpu/memory.hpp"

namespace tern::gpu {

// The address of a range of the packed stream, or null if it may have gaps.
std::byte* contiguous_data(const Region& region, Count offset, Count bytes);

// Start to copy such a range to or from `packed`, which is pinned or on a device.
void start_packing(const Region& from, Count offset, Count bytes, std::byte* packed, driver::Stream stream);
void start_unpacking(const Region& to, Count offset, Count bytes, std::byte* packed, driver::Stream stream);

}  // namespace tern::gpu
