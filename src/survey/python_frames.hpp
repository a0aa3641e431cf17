// The Python code that a thread is running, if the process has an interpreter. Tern does not link to one.
#pragma once

#include <string_view>

#include "survey/code_place.hpp"

namespace tern::survey {

// This thread's, from the innermost on. The thread need not hold the interpreter's lock.
Stack python_frames();

// The same in two steps, of which the first is safe in a signal handler. It tells whether this Python can do that.
bool write_python_traceback(int descriptor);
Stack parse_python_traceback(std::string_view text);

}  // namespace tern::survey
