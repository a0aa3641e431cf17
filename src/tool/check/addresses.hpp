// What addresses alone tell of the program's memory.
#pragma once

#include "datatype/buffer.hpp"
#include "tool/check/findings.hpp"

namespace tern::tool {

// Reports a buffer whose first or last byte is not mapped, and a struct with a member that is not aligned.
void check_addresses(const Buffer& buffer, const CallSite& site);

// Whether it lies in this thread's stack, below the frame that made the current call.
bool is_in_dead_frame(const void* address);

}  // namespace tern::tool
