// The call of srun that starts an agent on each host, with all that the job has there.
#pragma once

#include "mpiexec/process.hpp"

namespace tern::mpiexec {

inline constexpr const char* step_agent_flag = "--serve-in-step";
// Comes before the name of a host in srun's output, if the agent there has failed.
inline constexpr std::string_view no_agent_mark = "tern-no-agent ";

// It names `host_file`, which is opened here and must stay open while srun runs.
Command srun_command(const Launcher& launcher, const std::vector<Host>& hosts, Descriptor& host_file);

// This process's variables that srun does not get, as it would take them for options. Ranks get them back.
Words variables_kept_from_srun();

}  // namespace tern::mpiexec
