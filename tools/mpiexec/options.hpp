// The command line: the standard's syntax, and the flags that scripts hold for Hydra and Open MPI.
#pragma once

#include <optional>

#include "mpiexec/hosts.hpp"
#include "mpiexec/outputs.hpp"
#include "mpiexec/plan.hpp"
#include "mpiexec/rank_file.hpp"

namespace tern::mpiexec {

// The words between two colons.
struct Section {
    Program program;  // with 0 ranks if none were asked for, and its directory as given
    HostList hosts;
};

// When the next host has its turn: once one is full, after each rank, or after one for each socket or the like.
enum class Turns { none, each_rank, each_round_of_units };

struct Options {
    std::vector<Section> sections;
    Words variables;

    int ranks_per_host = 0;
    Turns spread = Turns::none;      // decides how many ranks each host gets
    std::optional<Turns> numbering;  // and this which ones, if not the same
    std::optional<RankFile> rank_file;
    int universe_size = 0;
    Binding binding;
    Launcher launcher;
    bool launcher_chosen = false;

    std::optional<bool> tolerates_failures;
    bool launches = true;
    int input_rank = 0;  // -1 for none
    OutputStyle output;
    Words ignored;  // flags and settings that would have mattered to another MPI
    bool quiet = false;
    std::optional<double> timeout_seconds;
    std::string trace_directory;
    std::optional<std::string> record_directory;
    std::optional<std::string> replay_directory;
    std::string answer;  // to --help or --version, in place of a job
};

Options parse_options(const Words& arguments);

}  // namespace tern::mpiexec
