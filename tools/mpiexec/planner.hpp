// Turns the command line into a plan: how many ranks there are, and on which host each one runs.
#pragma once

#include "launch/spawn.hpp"
#include "mpiexec/options.hpp"

namespace tern::mpiexec {

Plan make_plan(const Options& options);

// For MPI_Comm_spawn, called by a rank that runs under `parent`.
Plan make_spawned_plan(const launch::SpawnRequest& request, const Plan& parent);

// For a process that mpiexec did not start, but that wants to spawn.
Plan make_adoption_plan();

}  // namespace tern::mpiexec
