// tern ps. Our mpiexec tells of its whole job. Of any other job we see the ranks on this machine.
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <set>

#include "launch/archive.hpp"
#include "launch/local_socket.hpp"
#include "launch/machine.hpp"
#include "launch/mpiexec_client.hpp"
#include "launch/pmi_line.hpp"
#include "launch/text.hpp"
#include "survey/procfs.hpp"
#include "survey/rank_stacks.hpp"
#include "survey/report.hpp"
#include "survey/status_file.hpp"
#include "tern/commands.hpp"

namespace tern::command {
namespace {

// An mpiexec that is suspended never answers.
constexpr int patience_milliseconds = 2000;
constexpr int patience_for_stacks_milliseconds = 7000;

std::optional<survey::JobStates> ask_mpiexec(const Descriptor& socket, bool with_stacks) {
    const std::string_view key = with_stacks ? launch::stacks_key : launch::survey_key;
    const int patience = with_stacks ? patience_for_stacks_milliseconds : patience_milliseconds;
    if (!launch::send_all(socket.get(), fmt::format("cmd=get kvsname={} key={}\n", launch::name_store, key))) return {};
    std::string received;
    std::vector<Descriptor> unused;
    pollfd request{socket.get(), POLLIN, 0};
    while (!received.ends_with('\n'))
        if (poll(&request, 1, patience) <= 0 || !launch::receive_some(socket.get(), received, unused)) return {};
    const std::string bytes = launch::from_hex((*launch::PmiLine::take_from(received))["value"]);
    if (bytes.empty()) return {};
    return launch::decode<survey::JobStates>(bytes);
}

// The ranks of a job on one machine are the processes that map its shared memory.
struct LocalRank {
    pid_t process;
    std::string environment;

    std::optional<std::string_view> first_of(std::initializer_list<std::string_view> variables) const {
        const std::vector<std::string_view> assignments = launch::split(environment, std::string(1, '\0'));
        for (const std::string_view name : variables)
            for (const std::string_view assignment : assignments)
                if (assignment.substr(0, assignment.find('=')) == name) return assignment.substr(name.size() + 1);
        return {};
    }
};

std::optional<std::uint64_t> node_memory_of(pid_t process) {
    for (const survey::Mapping& mapping : survey::read_mappings(fmt::format("/proc/{}/maps", process)))
        if (mapping.path == survey::node_memory_path) return mapping.inode;
    return {};
}

bool descends_from(pid_t process, const std::vector<int>& ancestors) {
    while (process != 0 && std::ranges::count(ancestors, process) == 0)
        process = survey::status_of_task(fmt::format("/proc/{}", process)).value_or(survey::TaskStatus{}).parent;
    return process != 0;
}

// The user's own; with `ancestors`, only those and their descendants.
std::vector<pid_t> own_processes(const std::vector<int>& ancestors) {
    for (const int ancestor : ancestors)
        if (access(fmt::format("/proc/{}", ancestor).c_str(), F_OK) != 0)
            fail(ErrorClass::arg, "there is no process {} on this machine", ancestor);
    std::vector<pid_t> processes = survey::numbered_entries("/proc");
    std::erase_if(processes, [&](pid_t process) {
        struct stat owner {};
        return stat(fmt::format("/proc/{}", process).c_str(), &owner) != 0 || owner.st_uid != geteuid() ||
               (!ancestors.empty() && !descends_from(process, ancestors));
    });
    return processes;
}

LocalRank as_rank(pid_t process) {
    return {process, launch::read_file(fmt::format("/proc/{}/environ", process)).value_or("")};
}

std::vector<std::string> mpiexecs_of(const std::vector<pid_t>& processes) {
    std::set<std::string> names;
    for (const pid_t process : processes) {
        const LocalRank rank = as_rank(process);
        if (const auto name = rank.first_of({launch::mpiexec_socket_variable})) names.emplace(*name);
    }
    return {names.begin(), names.end()};
}

std::map<std::uint64_t, std::vector<LocalRank>> ranks_without_our_mpiexec(const std::vector<pid_t>& processes) {
    std::map<std::uint64_t, std::vector<LocalRank>> by_memory;
    for (const pid_t process : processes) {
        const std::string directory = fmt::format("/proc/{}", process);
        const std::optional<std::uint64_t> memory = node_memory_of(process);
        const std::optional<survey::TaskStatus> status = survey::status_of_task(directory);
        if (!memory || !status || node_memory_of(status->parent) == memory) continue;  // or a rank has forked it
        LocalRank rank = as_rank(process);
        if (!rank.first_of({launch::mpiexec_socket_variable})) by_memory[*memory].push_back(std::move(rank));
    }
    return by_memory;
}

survey::JobState look_at_local_ranks(const std::vector<LocalRank>& ranks, bool with_stacks) {
    survey::JobState job{.command = launch::read_file(fmt::format("/proc/{}/cmdline", ranks[0].process)).value_or("")};
    if (job.command.ends_with('\0')) job.command.pop_back();
    std::replace(job.command.begin(), job.command.end(), '\0', ' ');
    for (const LocalRank& rank : ranks) {
        const int number = launch::to_number(rank.first_of({"PMI_RANK", "PMIX_RANK"}).value_or("")).value_or(0);
        for (survey::RankState& state : survey::look_at_rank(number, rank.process))
            job.states.push_back(std::move(state));
        job.processes.push_back({number, rank.process, launch::host_name()});
    }
    if (with_stacks) survey::take_stacks(job);
    job.size = job.ranks_seen = static_cast<int>(ranks.size());
    return job;
}

}  // namespace

void list_jobs(const std::vector<int>& processes, bool with_stacks) {
    const std::vector<pid_t> candidates = own_processes(processes);
    std::string text;
    const auto add = [&](std::string_view title, const survey::JobState& job, std::string_view where) {
        text += fmt::format("{}{}: {} rank{}{} of {}\n", text.empty() ? "" : "\n", title, job.size,
                            job.size == 1 ? "" : "s", where, survey::printable(job.command));
        text += survey::describe_processes(job) + survey::describe_job(job);
        if (with_stacks) text += "\n" + survey::describe_stacks(job);
    };
    std::set<std::uint32_t> listed;  // each agent on this machine answers for the whole tree
    for (const std::string& name : processes.empty() ? launch::running_mpiexecs() : mpiexecs_of(candidates)) {
        const Descriptor socket = launch::connect_locally(name);
        if (!socket) continue;  // it is another user's, or has just ended
        const std::optional<survey::JobStates> jobs = ask_mpiexec(socket, with_stacks);
        if (!jobs) text += "an mpiexec does not answer: it is suspended or ending\n";
        for (const survey::JobState& job : jobs.value_or(survey::JobStates()))
            if (!job.command.empty() && listed.insert(job.id).second)
                add(fmt::format("{}job {:08x}", job.spawned ? "spawned " : "", job.id), job, "");
    }
    for (const auto& [memory, ranks] : ranks_without_our_mpiexec(candidates))
        add(fmt::format("job of process {}", ranks[0].process), look_at_local_ranks(ranks, with_stacks),
            " on this machine");
    fmt::print("{}", text.empty() ? "no job is running\n" : text);
}

}  // namespace tern::command
