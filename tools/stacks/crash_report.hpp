// The tool's part in the report of a crash. See survey/crash.hpp.
#pragma once

namespace tern::stacks {

// Of the parent process, which waits in its signal handler.
void report_crash();

}  // namespace tern::stacks
