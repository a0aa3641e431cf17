// Finds the file that a program's name stands for.
#pragma once

#include "mpiexec/plan.hpp"

namespace tern::mpiexec {

// A bare name is looked for in the search path and PATH. Any relative name may then lie in the working directory
// or in the one that mpiexec was started in.
std::string locate(const Program& program, const std::string& path_variable, const std::string& launch_directory);

}  // namespace tern::mpiexec
