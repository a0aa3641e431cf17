// A function's name as a person would say it.
#pragma once

#include <string>

namespace tern::stacks {

// Demangled, and without return type, template arguments and parameters: "mesh::Halo<>::exchange".
std::string short_name(const std::string& symbol);

}  // namespace tern::stacks
