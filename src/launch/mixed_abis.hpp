// Finds out whether the files of this process were linked for different binary interfaces of MPI. The loader gives each
// MPI function's name to one library, so a part of such a program passes handles that the library cannot read.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace tern::launch {

// Names two such files, their MPI libraries, and the flag that mends it.
std::optional<std::string> describe_mixed_abis();

// Throws that description, if there is one, as the cause of `symptom`.
void blame_mixed_abis(ErrorClass error_class, std::string_view symptom);

}  // namespace tern::launch
