#include "mpiexec/tasks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "launch/machine.hpp"
#include "launch/text.hpp"
#include "mpiexec/allocation.hpp"
#include "mpiexec/environment.hpp"
#include "mpiexec/shell.hpp"

namespace tern::mpiexec {
namespace {

using Scheduler = BatchJob::Scheduler;

// The beginnings of the variables that schedulers set for each host or task.
constexpr std::string_view host_variables[] = {"PBS_",
                                               "LSB_",
                                               "LSF_",
                                               "LS_JOBPID=",
                                               "SGE_",
                                               "QRSH_",
                                               "FLUX_",
                                               "QUEUE=",
                                               "NCPUS=",
                                               "TMPDIR=",
                                               "TMP=",
                                               "CUDA_VISIBLE_DEVICES=",
                                               "ROCR_VISIBLE_DEVICES=",
                                               "GPU_DEVICE_ORDINAL="};

// Grid Engine refuses tasks in a parallel environment that leaves their start to the job.
bool takes_tasks(const BatchJob& job) {
    if (job.tool.empty()) return false;
    if (job.scheduler != Scheduler::grid_engine) return true;
    const std::string qconf = job.tool.substr(0, job.tool.rfind('/')) + "/qconf";
    const std::string settings =
        output_of(fmt::format("{} -sp {}", quote_for_shell(qconf), quote_for_shell(launch::variable("PE"))))
            .value_or("");
    const std::vector<std::string_view> words = launch::split(settings, " \n");
    constexpr std::string_view refusal[] = {"control_slaves", "FALSE"};
    return std::search(words.begin(), words.end(), std::begin(refusal), std::end(refusal)) == words.end();
}

// The plan's variables begin with our own. Any later value comes from an option, and holds on all hosts.
void make_host_variables_defaults(Plan& plan) {
    Words& defaults = plan.launcher.batch_job.default_variables;
    defaults = Environment::of_this_process().assignments();
    std::erase_if(defaults, [](const std::string& assignment) {
        return std::ranges::none_of(host_variables, [&](auto start) { return assignment.starts_with(start); });
    });
    for (const std::string& assignment : defaults) {
        const auto own = std::ranges::find(plan.variables, assignment);
        if (own != plan.variables.end()) plan.variables.erase(own);
    }
}

}  // namespace

bool choose_tasks(Plan& plan) {
    BatchJob& job = plan.launcher.batch_job;
    const MemberIndex members(job);
    if (std::ranges::all_of(plan.below, [&](const Host& host) { return members.find(host.name); }) &&
        takes_tasks(job)) {
        make_host_variables_defaults(plan);
        return true;
    }
    job.tool.clear();  // the agents below are outside the job
    return false;
}

std::string own_name_in(const BatchJob& job) {
    const auto own = std::ranges::find_if(job.members, is_this_host, &BatchJob::Member::name);
    if (own != job.members.end()) return own->name;
    const BatchJob::Member* with_domain = MemberIndex(job).find(launch::host_name());
    return with_domain ? with_domain->name : launch::host_name();
}

// A command line would show the secret to other users.
std::string source_of_secret(const BatchJob& job) {
    constexpr const char* cookie = "PBS_JOBCOOKIE";
    return job.scheduler == Scheduler::pbs && !launch::variable(cookie).empty() ? cookie : secret_on_input;
}

Words task_command(const BatchJob& job, const BatchJob::Member& host, Words agent) {
    Words command;
    switch (job.scheduler) {
        case Scheduler::pbs: command = {job.tool, "-n", std::to_string(host.number), "--"}; break;
        case Scheduler::lsf: command = {job.tool, host.name}; break;
        case Scheduler::grid_engine: command = {job.tool, "-inherit", host.name}; break;
        case Scheduler::flux: command = {job.tool, "exec", "-r", std::to_string(host.number)}; break;
    }
    const bool runs_shell = job.scheduler == Scheduler::lsf || job.scheduler == Scheduler::grid_engine;
    for (std::string& word : agent) command.push_back(runs_shell ? quote_for_shell(word) : std::move(word));
    return command;
}

void adopt_default_variables(const BatchJob& job) {
    for (const std::string& assignment : job.default_variables) {
        const std::size_t equals = assignment.find('=');
        setenv(assignment.substr(0, equals).c_str(), assignment.substr(equals + 1).c_str(), 0);
    }
}

}  // namespace tern::mpiexec
