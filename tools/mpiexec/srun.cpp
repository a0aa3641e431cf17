#include "mpiexec/srun.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "launch/text.hpp"
#include "mpiexec/environment.hpp"
#include "mpiexec/hosts.hpp"
#include "mpiexec/shell.hpp"

namespace tern::mpiexec {
namespace {

using launch::split;
using launch::variable;
using Counts = std::map<std::string, int>;  // by host

// These would clash with our options, give an agent one rank's share of its host, or divert the agents' streams.
constexpr const char* option_variables[] = {
    "SLURM_EXACT",         "SLURM_EXCLUSIVE",  "SRUN_CPUS_PER_TASK",  "SLURM_NTASKS_PER_GPU", "SLURM_GPUS",
    "SLURM_GPUS_PER_TASK", "SLURM_GPU_BIND",   "SLURM_TRES_PER_TASK", "SLURM_TRES_BIND",      "SLURM_STDINMODE",
    "SLURM_STDOUTMODE",    "SLURM_STDERRMODE", "SLURM_UNBUFFEREDIO"};

// A step inherits the job's GPUs for each task, so it gets all of a host's only with a task for each slot there.
Counts tasks_for_gpus() {
    Counts tasks;
    if (variable("SLURM_GPUS_PER_TASK").empty() && variable("SLURM_TRES_PER_TASK").find("gpu") == std::string::npos)
        return tasks;
    for (const HostEntry& host : slurm_allocation()) tasks[host.name] += host.slots;
    return tasks;
}

// From scontrol's lines such as "Nodes=n[1-2] CPU_IDs=0-1 Mem=0 GRES=gpu:a100:2(IDX:0-1)".
Counts gpus_of_job() {
    Counts gpus;
    const std::string details =
        output_of("scontrol --details show job " + quote_for_shell(variable("SLURM_JOB_ID"))).value_or("");
    for (const std::string_view line : split(details, "\n")) {
        const std::vector<std::string_view> words = split(line, " =");
        const auto resources = std::ranges::find(words, "GRES");
        if (words.size() < 2 || words[0] != "Nodes" || words.end() - resources < 2) continue;
        int count = 0;
        for (const std::string_view item : split(resources[1], ",")) {
            const std::string_view name = item.substr(0, item.find('('));
            if (name.starts_with("gpu:")) count += launch::to_number(name.substr(name.rfind(':') + 1)).value_or(0);
        }
        for (const HostEntry& host : parse_host_list(words[1])) gpus[host.name] = count;
    }
    return gpus;
}

// Of a job's total of GPUs, Slurm 22.05 gives an overlapping step only one on most hosts, and refuses a step on some of
// the hosts. So we ask for as many as each of ours has. 0 if there is no need.
int gpus_to_ask_for(const std::vector<Host>& hosts) {
    if (variable("SLURM_GPUS").empty() && variable("SLURM_NTASKS_PER_GPU").empty()) return 0;
    Counts gpus = gpus_of_job();
    return gpus[std::ranges::min(hosts, {}, [&](const Host& host) { return gpus[host.name]; }).name];
}

// One argument can be too short for thousands of names.
Descriptor write_host_file(const std::string& names) {
    Descriptor file(memfd_create("hosts", MFD_CLOEXEC));
    if (!file || write(file.get(), names.data(), names.size()) != std::ssize(names))
        fail_with_errno(ErrorClass::other, "cannot write the list of hosts for srun");
    return file;
}

Words srun_environment() {
    Environment environment = Environment::of_this_process();
    for (const char* name : option_variables) environment.remove(name);
    environment.remove_starting_with({"SLINGSHOT_"});  // they hold for the step that we are in
    return environment.assignments();
}

}  // namespace

Command srun_command(const Launcher& launcher, const std::vector<Host>& hosts, Descriptor& host_file) {
    Counts tasks_on = tasks_for_gpus();
    const int gpus = tasks_on.empty() ? gpus_to_ask_for(hosts) : 0;
    std::string names;
    std::size_t tasks = 0;
    for (const Host& host : hosts) {
        for (int left = std::max(tasks_on[host.name], 1); left > 0; --left, ++tasks) names += host.name + '\n';
    }
    host_file = write_host_file(names);

    Words words = launcher.command.empty() ? Words{"srun"} : launcher.command;
    const auto add = [&](std::initializer_list<std::string> more) { words.insert(words.end(), more); };
    if (tasks > hosts.size())
        add({"--distribution=arbitrary"});
    else
        add({fmt::format("--nodes={}", tasks), "--ntasks-per-node=1", "--distribution=block"});
    if (gpus > 0) add({fmt::format("--gpus-per-node={}", gpus)});
    // --wait=0 lets hosts finish at different times.
    add({fmt::format("--ntasks={}", tasks), fmt::format("--nodelist=/proc/{}/fd/{}", getpid(), host_file.get()),
         "--overlap", "--whole", "--cpu-bind=none", "--mpi=none", "--export=ALL", "--wait=0"});
    // If an agent cannot start, either the step ends or a shell says so.
    if (launcher.outlives_hosts)
        add({"--no-kill", "--kill-on-bad-exit=0", "/bin/sh", "-c",
             fmt::format(R"("$0" "$1" || echo "{}$SLURMD_NODENAME")", no_agent_mark)});
    else
        add({"--kill-on-bad-exit=1"});
    add({own_executable(), step_agent_flag});
    return {.file = words[0], .arguments = words, .environment = srun_environment()};
}

Words variables_kept_from_srun() {
    Words kept;
    for (const char* name : option_variables) {
        if (!variable(name).empty()) kept.push_back(fmt::format("{}={}", name, variable(name)));
    }
    return kept;
}

}  // namespace tern::mpiexec
