// mpiexec's part in --trace: the directory before the job, and the conversion of the ranks' logs after it.
#pragma once

#include <string>

#include "mpiexec/options.hpp"

namespace tern::mpiexec {

// Throws unless the directory is new or empty.
void prepare_trace(Options& options);

// A failure is reported, and leaves the logs in place.
void convert_trace(const std::string& directory);

}  // namespace tern::mpiexec
