// The command line: the standard's syntax, and the flags that scripts hold for Hydra and Open MPI.
#pragma once

#include <optional>

#include "mpiexec/console.hpp"
#include "mpiexec/hosts.hpp"
#include "mpiexec/plan.hpp"

namespace tern::mpiexec {

// The words between two colons.
struct Section {
    Program program;  // with 0 ranks if none were asked for, and its directory as given
    HostList hosts;
};

struct Options {
    std::vector<Section> sections;
    Words variables;

    int ranks_per_host = 0;
    bool round_robin = false;
    bool needs_rank_count = false;  // asked for ranks by the socket or the like, which we do not count
    int universe_size = 0;
    Binding binding;
    Launcher launcher;
    bool launcher_chosen = false;

    Tagging tagging = Tagging::none;
    std::optional<double> timeout_seconds;
    std::string trace_directory;
    std::string answer;  // to --help or --version, in place of a job
};

Options parse_options(const Words& arguments);

}  // namespace tern::mpiexec
