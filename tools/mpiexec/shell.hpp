// Commands that pass through a shell.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tern::mpiexec {

// Leaves a word bare if no shell would change it.
std::string quote_for_shell(std::string_view word);

// Waits for the command. Gives nothing if it fails, and drops what it writes to standard error.
std::optional<std::string> output_of(const std::string& command);

}  // namespace tern::mpiexec
