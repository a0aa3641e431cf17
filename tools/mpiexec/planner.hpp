// Turns the command line into a plan: how many ranks there are, and on which host each one runs.
#pragma once

#include "mpiexec/options.hpp"

namespace tern::mpiexec {

Plan make_plan(const Options& options);

}  // namespace tern::mpiexec
