// mpiexec as the agent of another host.
#pragma once

#include "mpiexec/plan.hpp"

namespace tern::mpiexec {

// These return when the job is over here, or the superior is lost; either way no process of the job is left on this
// host.

// The superior is at the other end of standard input and output.
int serve_as_agent();
// As a task of srun. The superior comes by TCP.
int serve_in_step();
// As a task of another scheduler, on `host`. It reports to `starter`, whose address may be a name, and the superior
// then comes by TCP.
int serve_as_task(Contact starter, const std::string& host, const std::string& secret_source);

}  // namespace tern::mpiexec
