// Shows the program's buffers to its AddressSanitizer, which sees only those of Tern's copies that go through libc.
#pragma once

#include "tool/check/buffer_guard.hpp"

namespace tern::tool {

// False also where Tern itself is instrumented, as all of its copies are then seen.
bool program_has_sanitizer();

// The sanitizer, if there is one, reports a buffer that reaches outside of the program's objects.
void show_to_sanitizer(const Buffer& buffer, Use use);

void show_messages_to_sanitizer();

}  // namespace tern::tool
