// The text of --display-map: a line for each rank.
#pragma once

#include "mpiexec/binding.hpp"

namespace tern::mpiexec {

std::string describe_machine(const Plan& plan, const launch::Placement& placement, int machine, const std::string& host,
                             const std::vector<Share>& shares);

// For a job that does not start, as if each of its hosts were like this one.
std::string predict_map(const Plan& plan);

}  // namespace tern::mpiexec
