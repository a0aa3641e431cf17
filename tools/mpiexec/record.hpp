// mpiexec's part in --record and --replay. The ranks judge the files, since only their hosts may have them.
#pragma once

#include "mpiexec/options.hpp"

namespace tern::mpiexec {

// Throws if both are asked for, or unless the directory to record in is new or empty.
void prepare_record_or_replay(Options& options);

}  // namespace tern::mpiexec
