// The file of -configfile and --app: a program and its options on each line.
#pragma once

#include "mpiexec/plan.hpp"

namespace tern::mpiexec {

// As a command line, with ":" between the programs. '#' begins a comment and '\' continues a line.
Words read_config_file(const std::string& path);

}  // namespace tern::mpiexec
