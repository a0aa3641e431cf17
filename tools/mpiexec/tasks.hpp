// Agents as tasks of a PBS, LSF, Grid Engine or Flux job, which the scheduler accounts for and can kill.
//
// pbsdsh carries no streams and the other tools promise none fit for a link, so each agent reports to a Port.
#pragma once

#include "mpiexec/plan.hpp"

namespace tern::mpiexec {

inline constexpr const char* task_agent_flag = "--serve-as-task";
// In place of the variable in which an agent finds the port's secret.
inline constexpr const char* secret_on_input = "-";

// Says whether the scheduler can start all agents below the plan's host, and fits the plan to the answer. If it cannot,
// ssh does.
bool choose_tasks(Plan& plan);

// The name by which the job's other hosts know this one.
std::string own_name_in(const BatchJob& job);

// The variable that holds a secret which all tasks of the job have, or `secret_on_input`.
std::string source_of_secret(const BatchJob& job);

// The command that runs `agent` on the host.
Words task_command(const BatchJob& job, const BatchJob::Member& host, Words agent);

// Called by the agent of another host.
void adopt_default_variables(const BatchJob& job);

}  // namespace tern::mpiexec
