#include "mpiexec/planner.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "launch/machine.hpp"
#include "mpiexec/binding.hpp"
#include "mpiexec/environment.hpp"
#include "mpiexec/process.hpp"
#include "mpiexec/step.hpp"

namespace tern::mpiexec {
namespace {

// With -ppn, a host counts once however often it is listed.
HostList without_repeats(HostList hosts) {
    std::set<std::string> seen;
    std::erase_if(hosts, [&](const HostEntry& host) { return !seen.insert(host.name).second; });
    return hosts;
}

class Placer {
public:
    Placer(const Options& options, Plan& plan) : options_(options), plan_(plan) {
        const Binding& binding = options.binding;
        const bool by_units = binding.ranks_per_unit > 0 || options.spread == Turns::each_round_of_units ||
                              options.numbering == Turns::each_round_of_units;
        if (by_units) units_ = count_mapped_units(binding);
        ranks_per_host_ = options.ranks_per_host > 0 ? options.ranks_per_host : binding.ranks_per_unit * units_;
    }

    bool counts_hosts() const { return ranks_per_host_ > 0 || options_.rank_file; }

    long slots_in(const HostList& hosts) const {
        if (options_.rank_file) return std::ssize(options_.rank_file->hosts);
        long slots = 0;
        for (const HostEntry& host : hosts) slots += std::max(host.slots, 1);
        return ranks_per_host_ > 0 ? std::min<long>(ranks_per_host_, most_ranks + 1) * std::ssize(hosts) : slots;
    }

    void place(long ranks, const HostList& hosts) {
        const long first = std::ssize(machines_);
        if (options_.rank_file) {
            for (long rank = first; rank < first + ranks; ++rank)
                machines_.push_back(machine_of(options_.rank_file->host_of(rank, hosts)));
            return;
        }
        if (options_.spread == Turns::none)
            fill(ranks, hosts);
        else
            deal(ranks, hosts);
        if (options_.numbering) renumber(std::span(machines_).subspan(first), ranks_in_turn(*options_.numbering));
    }

    launch::Placement placement() const { return launch::Placement::of(machines_); }

private:
    long ranks_in_turn(Turns turns) const {
        return turns == Turns::none ? most_ranks : turns == Turns::each_rank ? 1 : units_;
    }

    // Fills the slots in order, and begins again when they are full. Without slots, the hosts get equal blocks of
    // ranks.
    void fill(long ranks, const HostList& hosts) {
        const bool unsized = std::none_of(hosts.begin(), hosts.end(), std::mem_fn(&HostEntry::slots));
        const long count = std::ssize(hosts);
        for (long turn = 0, left = ranks; left > 0; ++turn) {
            const HostEntry& host = hosts[turn % count];
            long block = std::max(host.slots, 1);
            if (unsized) block = ranks / count + (turn < ranks % count ? 1 : 0);
            if (ranks_per_host_ > 0) block = ranks_per_host_;
            block = std::min(block, left);
            machines_.insert(machines_.end(), block, machine_of(host.name));
            left -= block;
        }
    }

    // To each host in turn. Full hosts are left out, unless there are more ranks than slots.
    void deal(long ranks, HostList hosts) {
        const bool heeds_slots = ranks_per_host_ == 0 && ranks <= slots_in(hosts);
        const long turn = ranks_in_turn(options_.spread);
        for (long dealt = 0; ranks > 0; dealt += turn) {
            for (auto host = hosts.begin(); host != hosts.end() && ranks > 0; ++host) {
                const long block = std::min({turn, ranks, heeds_slots ? std::max(host->slots, 1) - dealt : turn});
                machines_.insert(machines_.end(), block, machine_of(host->name));
                ranks -= block;
            }
            if (heeds_slots) std::erase_if(hosts, [&](const HostEntry& host) { return host.slots <= dealt + turn; });
        }
    }

    // Each machine keeps its count of ranks, but takes `turn` of them at a time.
    static void renumber(std::span<int> machines, long turn) {
        std::map<int, long> seen;
        std::vector<std::pair<long, int>> turns;
        for (const int machine : machines) turns.emplace_back(seen[machine]++ / turn, machine);
        std::ranges::sort(turns);
        std::ranges::transform(turns, machines.begin(), &std::pair<long, int>::second);
    }

    // Machines are numbered in the order of their first ranks.
    int machine_of(const std::string& name) {
        const bool here = name.empty() || (plan_.launcher.kind != Launcher::Kind::fork && is_this_host(name));
        const auto [entry, is_new] = numbers_.try_emplace(here ? "" : name, numbers_.size());
        if (is_new) (here ? plan_.here : plan_.below.emplace_back()) = {name, entry->second};
        return entry->second;
    }

    const Options& options_;
    Plan& plan_;
    long units_ = 1;  // that ranks are mapped by, on each host
    long ranks_per_host_ = 0;
    std::map<std::string, int> numbers_;
    std::vector<int> machines_;  // by rank
};

// ssh passes no variables on, so they travel in the plan, but for those that describe this host or this login.
Words variables_for_other_hosts() {
    Environment environment = Environment::of_this_process();
    environment.remove_starting_with(
        {"SSH_", "XDG_SESSION_", "XDG_RUNTIME_DIR", "DBUS_", "HOSTNAME", "DISPLAY", "KRB5CCNAME"});
    return environment.assignments();
}

// A section without hosts goes on in the list of the section before it.
void place_ranks(const Options& options, const HostList& default_hosts, Plan& plan) {
    Placer placer(options, plan);
    HostList hosts = default_hosts;
    long unplaced = 0;
    for (const Section& section : options.sections) {
        if (!section.hosts.empty()) {
            placer.place(std::exchange(unplaced, 0), hosts);
            hosts = section.hosts;
        }
        const bool is_new_list = plan.programs.empty() || !section.hosts.empty();
        if (placer.counts_hosts() && is_new_list) hosts = without_repeats(hosts);
        const long ranks = section.program.ranks > 0 ? section.program.ranks : placer.slots_in(hosts);
        if (plan.size + ranks > most_ranks) fail(ErrorClass::arg, "a job may have at most {} ranks", most_ranks);
        plan.programs.emplace_back(section.program).ranks = static_cast<int>(ranks);
        plan.size += static_cast<int>(ranks);
        unplaced += ranks;
    }
    placer.place(unplaced, hosts);
    const launch::Placement placement = placer.placement();
    plan.mapping = placement.to_string();
    if (options.input_rank >= plan.size)
        fail(ErrorClass::arg, "--stdin names rank {}, but the last rank is {}", options.input_rank, plan.size - 1);
    plan.input_rank = options.input_rank;
    plan.input_machine = placement.machine_of(std::max(options.input_rank, 0));

    const long slots = hosts[0].name.empty() ? launch::CpuSet::of_this_thread().count() : placer.slots_in(hosts);
    plan.universe_size = options.universe_size > 0 ? options.universe_size
                                                   : static_cast<int>(std::clamp<long>(slots, plan.size, most_ranks));
}

Binding binding_for(const Options& options, const Launcher& launcher) {
    Binding binding = options.binding;
    if (launcher.kind == Launcher::Kind::fork)  // the hosts share cores
        return {.bind_to = Unit::machine, .report = binding.report, .display = binding.display};
    if (options.rank_file) {
        binding.listing = Binding::Listing::by_rank;
        binding.lists = options.rank_file->processors;
    }
    return binding;
}

// Ranks on a host outside the allocation, such as a login host, can be in no step.
void move_own_ranks_into_step(const HostList& allocation, Plan& plan) {
    const auto own = std::find_if(allocation.begin(), allocation.end(),
                                  [](const HostEntry& host) { return is_this_host(host.name); });
    if (plan.here.machine == Host::no_machine || own == allocation.end()) return;
    plan.below.insert(plan.below.begin() + plan.here.machine, {own->name, plan.here.machine});
    plan.here = {};
}

}  // namespace

Plan make_plan(const Options& options) {
    Plan plan{.id = launch::random_value<std::uint32_t>(),
              .key = launch::random_value<launch::JobKey>(),
              .launch_directory = launch::current_directory(),
              .launcher = options.launcher,
              .output_to_terminal = isatty(STDOUT_FILENO) != 0};
    if (options.tolerates_failures.value_or(false)) {
        plan.supervisor = launch::random_value<std::uint32_t>() | 1;
        plan.launcher.outlives_hosts = true;
        plan.launcher.fan_out = most_hosts;  // so that no host depends on another
    }

    const HostList allocation = slurm_allocation();
    if (!allocation.empty() && !options.launcher_chosen) plan.launcher.kind = Launcher::Kind::slurm;
    plan.binding = binding_for(options, plan.launcher);
    place_ranks(options, allocation.empty() ? HostList(1) : allocation, plan);

    for (Program& program : plan.programs) program.directory = resolve(program.directory, plan.launch_directory);
    if (!plan.below.empty() && plan.launcher.kind == Launcher::Kind::ssh) plan.variables = variables_for_other_hosts();
    if (!plan.below.empty() && plan.launcher.kind == Launcher::Kind::slurm) {
        plan.variables = variables_kept_from_srun();
        move_own_ranks_into_step(allocation, plan);
    }
    plan.variables.insert(plan.variables.end(), options.variables.begin(), options.variables.end());
    plan.shares_output = plan.size == 1 && plan.below.empty() && options.output.is_plain() && !plan.binding.display;
    return plan;
}

Plan make_spawned_plan(const launch::SpawnRequest& request, const Plan& parent) {
    const auto absolute = [&](const std::string& path) { return resolve(path, request.working_directory); };
    Options options{
        .variables = parent.variables,
        .universe_size = parent.universe_size,
        .binding = {.bind_to = Unit::machine, .grain = parent.binding.grain, .cpu_set = parent.binding.cpu_set},
        .launcher = parent.launcher,
        .launcher_chosen = true};
    for (const launch::SpawnedProgram& program : request.programs) {
        if (program.command.empty() || program.ranks < 1) continue;
        options.sections.push_back(
            {{program.command, program.ranks, absolute(program.directory), program.search_path, program.variables},
             !program.hosts.empty()       ? parse_host_list(program.hosts)
             : !program.host_file.empty() ? read_host_file(absolute(program.host_file))
                                          : HostList(1)});
    }
    if (options.sections.empty()) fail(ErrorClass::spawn, "no process is asked for");

    Plan plan = make_plan(options);
    plan.here.name = parent.here.name;
    plan.launch_directory = request.working_directory;
    plan.parent_port = request.parent_port;
    plan.output_to_terminal = parent.output_to_terminal;
    plan.shares_output = false;
    plan.supervisor = parent.supervisor;
    return plan;
}

Plan make_adoption_plan() {
    Plan plan = make_plan({.sections = {{.program = {.ranks = 1}, .hosts = HostList(1)}}});
    plan.adopts_parent = true;
    return plan;
}

}  // namespace tern::mpiexec
