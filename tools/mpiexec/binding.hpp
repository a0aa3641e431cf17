// Which processors each rank of a machine may use.
#pragma once

#include <vector>

#include "launch/job.hpp"
#include "launch/machine.hpp"
#include "mpiexec/plan.hpp"

namespace tern::mpiexec {

struct Share {
    launch::CpuSet processors;
    launch::Location location;  // of the first of them

    // Lists such as "0-3,8-11".
    std::string text;
    std::string cores;
    std::string sockets;
};

// Divides the processors that this process may use among the ranks that `placement` puts on `machine`.
// Gives no shares if the ranks should stay unbound.
std::vector<Share> share_processors(const Binding& binding, const launch::Placement& placement, int machine);

// Of the kind that ranks are mapped by, on this machine.
int count_mapped_units(const Binding& binding);

}  // namespace tern::mpiexec
