// Looks for mistakes in a job's settings before it starts, so that they are said once and cost the ranks nothing.
#pragma once

#include "mpiexec/options.hpp"

namespace tern::mpiexec {

// Prints a warning for what is ignored and for each misspelt variable, and throws if a value is bad.
void review_settings(const Options& options);

// Warns if the job is to tolerate failures under a scheduler that may not.
void review_tolerance(const Plan& plan);

}  // namespace tern::mpiexec
