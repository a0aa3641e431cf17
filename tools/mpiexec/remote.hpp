// mpiexec as the agent of another host. Its superior is at the other end of standard input and output.
#pragma once

namespace tern::mpiexec {

// Returns when the job is over here, or the superior is lost; either way no process of the job is left on this host.
int serve_as_agent();

}  // namespace tern::mpiexec
