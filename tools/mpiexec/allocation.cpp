#include "mpiexec/allocation.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "launch/machine.hpp"
#include "launch/text.hpp"
#include "mpiexec/shell.hpp"

namespace tern::mpiexec {
namespace {

using launch::split;
using launch::variable;
using Scheduler = BatchJob::Scheduler;

struct Allocation {
    Scheduler scheduler;
    std::string tool;
    HostList hosts;
    HostList numbered;  // in the order of the scheduler's numbers, if that is not the order of `hosts`
};

// Looks in `directory` and then in PATH. Empty if it is in none.
std::string find_tool(std::string_view name, std::string_view directory = "") {
    const std::string path = fmt::format("{}:{}", directory, variable("PATH"));
    for (const std::string_view candidate : split(path, ":")) {
        std::string file = fmt::format("{}/{}", candidate, name);
        if (access(file.c_str(), X_OK) == 0) return file;
    }
    return "";
}

// The environment overrides pbs.conf. Torque has no such file.
std::string pbs_setting(const std::string& name) {
    if (!variable(name.c_str()).empty()) return std::string(variable(name.c_str()));
    const std::string_view path = variable("PBS_CONF_FILE");
    const std::string settings = launch::read_file(path.empty() ? "/etc/pbs.conf" : std::string(path)).value_or("");
    for (const std::string_view line : split(settings, "\r\n")) {
        if (line.starts_with(name + '=')) return std::string(line.substr(name.size() + 1));
    }
    return "";
}

// pbsdsh numbers hosts by the lines of the file that PBS wrote, and scripts point PBS_NODEFILE at parts of it.
Allocation read_pbs(std::string_view node_file) {
    const std::string programs = pbs_setting("PBS_EXEC");
    Allocation allocation{Scheduler::pbs, find_tool("pbsdsh", programs.empty() ? "" : programs + "/bin"),
                          read_host_file(std::string(node_file))};
    std::string home = pbs_setting("PBS_MOM_HOME");
    if (home.empty()) home = pbs_setting("PBS_HOME");
    const std::string original =
        fmt::format("{}/aux/{}", home.empty() ? "/var/spool/torque" : home, variable("PBS_JOBID"));
    if (!variable("PBS_JOBID").empty() && access(original.c_str(), R_OK) == 0)
        allocation.numbered = read_host_file(original);
    return allocation;
}

// "a 4 b 2"
Allocation read_lsf(std::string_view list) {
    Allocation allocation{Scheduler::lsf, find_tool("blaunch", variable("LSF_BINDIR"))};
    const std::vector<std::string_view> words = split(list, " \t\r\n");
    if (words.empty() || words.size() % 2 != 0)
        fail(ErrorClass::arg, "{:?} is not a list of hosts, each with its number of slots", list.substr(0, 80));
    for (std::size_t at = 0; at < words.size(); at += 2)
        allocation.hosts.push_back({checked_name(std::string(words[at])), slot_count(words[at + 1])});
    return allocation;
}

Allocation read_grid_engine(std::string_view host_file) {
    return {Scheduler::grid_engine, find_tool("qrsh", fmt::format("{}/bin/{}", variable("SGE_ROOT"), variable("ARC"))),
            read_host_file(std::string(host_file))};
}

std::string ask_flux(const std::string& question) {
    const std::optional<std::string> answer = output_of("flux " + question);
    if (!answer) fail(ErrorClass::other, "the command \"flux {}\" fails", question);
    return answer->substr(0, answer->find_last_not_of('\n') + 1);
}

// The host list is in the order of the brokers' ranks. Resources read "rank[0-1]/core[0-3],gpu0 rank2/core0".
Allocation read_flux(std::string_view) {
    Allocation allocation{Scheduler::flux, find_tool("flux"), {}, parse_host_list(ask_flux("getattr hostlist"))};
    HostList hosts = allocation.numbered;
    const std::string resources = ask_flux("resource list -s up -no '{rlist}'");
    for (const std::string_view group : split(resources, " \n")) {
        const std::vector<std::string_view> sides = split(group, "/");
        if (sides.size() != 2 || !group.starts_with("rank"))
            fail(ErrorClass::other, "cannot read the resources {:?}", group.substr(0, 80));
        const auto cores = std::ranges::count_if(parse_host_list(sides[1]),
                                                 [](const HostEntry& item) { return item.name.starts_with("core"); });
        for (const HostEntry& broker : parse_host_list(sides[0])) {
            const auto rank = launch::to_number<std::size_t>(broker.name.substr(std::string_view("rank").size()));
            if (!rank || *rank >= hosts.size()) fail(ErrorClass::other, "{} has no host", broker.name);
            hosts[*rank].slots = static_cast<int>(cores);
        }
    }
    std::erase_if(hosts, [](const HostEntry& host) { return host.slots == 0; });
    if (hosts.empty()) fail(ErrorClass::other, "no core of the Flux instance is up");
    allocation.hosts = std::move(hosts);
    return allocation;
}

struct Source {
    const char* variable;
    Allocation (*read)(std::string_view value);
};

// Flux is often started in another scheduler's job. One of its own tasks has only what `flux run` gave it, and not the
// instance that FLUX_URI names. Slurm may set PBS's variables, for the sake of old scripts.
std::optional<Source> find_source(const Options& options) {
    if (options.launcher.kind == Launcher::Kind::slurm) return {};
    if (!variable("FLUX_URI").empty() && variable("FLUX_JOB_ID").empty()) return Source{"FLUX_URI", read_flux};
    if (!variable("SLURM_JOB_NODELIST").empty()) return {};
    for (const Source source :
         {Source{"PBS_NODEFILE", read_pbs}, {"LSB_MCPU_HOSTS", read_lsf}, {"PE_HOSTFILE", read_grid_engine}}) {
        if (!variable(source.variable).empty()) return source;
    }
    return {};
}

BatchJob job_of(const Allocation& allocation) {
    BatchJob job{allocation.scheduler, allocation.tool};
    std::set<std::string> seen;
    int number = 0;
    for (const HostEntry& host : allocation.numbered.empty() ? allocation.hosts : allocation.numbered) {
        if (seen.insert(host.name).second) job.members.push_back({host.name, number});
        ++number;
    }
    return job;
}

// PBS has a line for each slot, and Grid Engine one for each queue of a host.
HostList with_runs_joined(const HostList& hosts) {
    HostList joined;
    for (const HostEntry& host : hosts) {
        if (joined.empty() || joined.back().name != host.name) joined.push_back({host.name});
        joined.back().slots = std::min(joined.back().slots + std::max(host.slots, 1), most_ranks);
    }
    return joined;
}

// A scheduler may know this host with a domain that its own name lacks.
void use_own_name(const BatchJob& job, std::vector<Section>& sections) {
    const MemberIndex members(job);
    const std::string own_name = launch::host_name();
    const BatchJob::Member* own = members.find(own_name);
    if (!own || is_this_host(own->name)) return;
    for (Section& section : sections) {
        for (HostEntry& host : section.hosts) {
            if (host.name == own->name) host.name = own_name;
        }
    }
}

std::string short_name(const std::string& name) { return in_lower_case(name.substr(0, name.find('.'))); }

}  // namespace

Options within_allocation(Options options) {
    const std::optional<Source> source = find_source(options);
    if (!source) return options;
    HostList& hosts = options.sections.front().hosts;
    Allocation allocation{};
    try {
        allocation = source->read(variable(source->variable));
    } catch (const Error& error) {
        if (hosts.empty())
            fail(ErrorClass::arg, "{}: {}; to do without it, give -host", source->variable, error.what());
        return options;  // as in a container that does not see the scheduler's files
    }

    if (hosts.empty()) hosts = with_runs_joined(allocation.hosts);
    BatchJob job = job_of(allocation);
    use_own_name(job, options.sections);
    if (!options.launcher_chosen && options.launcher.command.empty()) options.launcher.batch_job = std::move(job);
    options.launcher_chosen = true;
    return options;
}

MemberIndex::MemberIndex(const BatchJob& job) {
    for (const BatchJob::Member& member : job.members) by_short_name_.emplace(short_name(member.name), &member);
}

const BatchJob::Member* MemberIndex::find(const std::string& name) const {
    std::vector<const BatchJob::Member*> alike;
    const std::string wanted = in_lower_case(name);
    for (auto [entry, end] = by_short_name_.equal_range(short_name(name)); entry != end; ++entry) {
        const BatchJob::Member* member = entry->second;
        if (in_lower_case(member->name) == wanted) return member;
        if (name.find('.') == name.npos || member->name.find('.') == name.npos) alike.push_back(member);
    }
    return alike.size() == 1 ? alike[0] : nullptr;
}

}  // namespace tern::mpiexec
