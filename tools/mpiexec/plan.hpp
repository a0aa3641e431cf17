// What to run and where: all that an agent needs to start its part of a job.
#pragma once

#include <string>
#include <vector>

#include "launch/job.hpp"
#include "launch/machine.hpp"
#include "mpiexec/batch_job.hpp"

namespace tern::mpiexec {

using Words = std::vector<std::string>;

struct Program {
    Words command;
    int ranks = 0;
    std::string directory;    // absolute
    std::string search_path;  // tried before PATH
    Words variables;          // "NAME=value"

    void serialise(auto& archive) { archive(command, ranks, directory, search_path, variables); }
};

// The parts of a machine. To be bound to the whole of it is to be unbound.
enum class Unit { unsaid, hardware_thread, core, l1_cache, l2_cache, l3_cache, numa_node, package, machine };

inline std::string_view name_of(Unit unit) {
    constexpr std::string_view names[] = {"unit",     "hardware thread", "core",   "L1 cache", "L2 cache",
                                          "L3 cache", "NUMA node",       "socket", "host"};
    return names[static_cast<int>(unit)];
}

// Where the ranks of one machine go. A count of 0 was not asked for.
struct Binding {
    // Processors by number: one each in the kernel's order, `lists` of the kernel's ids for the machine's ranks in
    // turn, or one of `lists` for each rank of the job. These overrule the units.
    enum class Listing { none, by_id, in_turn, by_rank };

    Unit bind_to = Unit::unsaid;
    int bound_units = 0;
    Unit map_by = Unit::unsaid;
    int mapped_units = 1;  // that count as one
    int ranks_per_unit = 0;
    int cores_per_rank = 0;
    Unit rank_by = Unit::unsaid;
    Unit grain = Unit::core;  // what `cores_per_rank`, `cpu_set` and a rank file count
    bool may_overload = false;
    std::string cpu_set;
    Listing listing = Listing::none;
    Words lists;
    bool report = false;
    bool display = false;

    void serialise(auto& archive) {
        archive(bind_to, bound_units, map_by, mapped_units, ranks_per_unit, cores_per_rank, rank_by, grain,
                may_overload, cpu_set, listing, lists, report, display);
    }
};

// How agents are started on other hosts.
struct Launcher {
    enum class Kind { ssh, slurm, fork };

    Kind kind = Kind::ssh;
    Words command;     // in place of "ssh" or "srun"
    int fan_out = 32;  // the most agents directly below one agent
    BatchJob batch_job;
    bool outlives_hosts = false;  // the end of one agent must not end the others

    void serialise(auto& archive) { archive(kind, command, fan_out, batch_job, outlives_hosts); }
};

// Where an agent that is already running waits for its superior.
struct Contact {
    std::string address;  // numeric
    std::string port;
    std::string secret;

    bool empty() const { return address.empty(); }
    void serialise(auto& archive) { archive(address, port, secret); }
};

struct Host {
    static constexpr int no_machine = -1;

    std::string name;          // empty for the only host of a job that names none
    int machine = no_machine;  // in the placement
    Contact contact;           // once srun has started its agent

    void serialise(auto& archive) { archive(name, machine, contact); }
};

// An entry of the log of losses.
struct Loss {
    std::uint32_t job = 0;
    int rank = 0;

    void serialise(auto& archive) { archive(job, rank); }
};

struct Plan {
    std::uint32_t id = 0;
    launch::JobKey key{};
    int size = 0;
    int universe_size = 0;
    std::string mapping;  // the placement, as text
    std::vector<Program> programs;
    Words variables;  // for all programs, on top of the agent's own environment
    std::string launch_directory;
    Binding binding;
    Launcher launcher;
    std::string parent_port;     // of a spawned job
    int other_ranks_here = 0;    // that share the cores with a spawned job
    bool adopts_parent = false;  // the only rank is not started: it is the process that started mpiexec
    bool output_to_terminal = false;
    bool shares_output = false;  // the job's only rank writes straight to mpiexec's output
    int input_rank = 0;          // which reads mpiexec's standard input; -1 for none
    int input_machine = 0;
    std::uint32_t supervisor = 0;  // names the head, if failures are tolerated
    std::vector<Loss> losses;      // the log, as far as this agent has it

    Host here;
    std::vector<Host> below;  // the hosts that this agent answers for, in the order of their machines

    void serialise(auto& archive) {
        archive(id, key[0], key[1], size, universe_size, mapping, programs, variables, launch_directory, binding,
                launcher, parent_port, other_ranks_here, output_to_terminal, shares_output, input_rank, input_machine,
                supervisor, losses, here, below);
    }

    bool tolerates_failures() const { return supervisor != 0; }

    int app_number_of(int rank) const {
        int number = 0;
        while ((rank -= programs[number].ranks) >= 0) ++number;
        return number;
    }

    bool takes_input(const Host& host) const { return input_rank >= 0 && host.machine == input_machine; }

    // By machine, in a plan that no agent has divided yet.
    Words host_names() const {
        Words names;
        for (const Host& host : below) names.push_back(host.name);
        if (here.machine != Host::no_machine)
            names.insert(names.begin() + here.machine, here.name.empty() ? launch::host_name() : here.name);
        return names;
    }

    // " on HOST", for messages.
    std::string whereabouts() const { return here.name.empty() ? "" : " on " + here.name; }
};

}  // namespace tern::mpiexec
