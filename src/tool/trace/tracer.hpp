// mpiexec --trace: logs this rank's calls, messages, collectives and one-sided operations.
#pragma once

#include "p2p/context.hpp"

namespace tern::tool {

// All ranks of the job call these together. The log goes on until the process ends, even if MPI is started again.
void start_tracing();
void align_trace_clocks(const Context& among);

// The bytes that tracing takes now.
Count trace_memory();

}  // namespace tern::tool
