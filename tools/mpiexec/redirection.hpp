// Puts a program that was built for another MPI on Tern, by way of its environment.
#pragma once

#include "mpiexec/environment.hpp"
#include "mpiexec/process.hpp"

namespace tern::mpiexec {

void redirect_to_tern(const Command& command, Environment& environment);

}  // namespace tern::mpiexec
