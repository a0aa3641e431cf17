// Which processors each rank of a machine may use.
#pragma once

#include <vector>

#include "launch/job.hpp"
#include "launch/machine.hpp"
#include "mpiexec/plan.hpp"

namespace tern::mpiexec {

struct Share {
    launch::CpuSet processors;
    std::string text;           // such as "0-3,8-11"
    launch::Location location;  // of the first of them
};

// Divides the processors that this process may use among the ranks, in the order of the hardware's hierarchy.
// Gives no shares if the ranks should stay unbound.
std::vector<Share> share_processors(const Binding& binding, int ranks);

}  // namespace tern::mpiexec
