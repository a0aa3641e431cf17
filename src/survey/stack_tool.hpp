// Runs lib/tern/tern-stacks, which reads stacks and debugging information. So no rank or launcher loads a library for
// that, or waits for longer than it wants to.
#pragma once

#include <climits>
#include <string>
#include <vector>

namespace tern::survey {

// In the install that holds this code. It is safe in a signal handler.
bool find_stack_tool(char (&path)[PATH_MAX]);

// The lines that it has written when it ends, or after a few seconds.
std::vector<std::string> run_stack_tool(std::vector<std::string> arguments);

}  // namespace tern::survey
