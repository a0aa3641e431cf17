// The table through which a debugger that attaches to mpiexec finds the ranks, as "The MPIR Process Acquisition
// Interface" of the MPI Forum defines it. It has the ranks of the first job, once all have started.
#pragma once

#include <set>

#include "mpiexec/node.hpp"

struct MPIR_PROCDESC {
    const char* host_name;
    const char* executable_name;
    int pid;
};

namespace tern::mpiexec {

// The `processes` message for all ranks of a node, and that for one rank whose process has changed.
Message list_processes(const Plan& plan, const Node& node);
Message list_process(const Rank& rank);

class Proctable {
public:
    explicit Proctable(const Plan& plan) : job_(plan.id), entries_(plan.size) {}

    void add(const Message& processes);

private:
    std::uint32_t job_;
    std::vector<MPIR_PROCDESC> entries_;
    std::size_t listed_ = 0;
    std::set<std::string> names_;
};

}  // namespace tern::mpiexec
