// The hosts and slots that PBS, LSF, Grid Engine or Flux has given to the job that mpiexec runs in.
#pragma once

#include <map>

#include "mpiexec/options.hpp"

namespace tern::mpiexec {

// Gives the options the job's hosts, unless they name some, and the scheduler's tool, unless they choose a launcher.
// Outside such a job they stay as they are.
Options within_allocation(Options options);

// Finds the members of a job by name, in any letter case and with or without their domain.
class MemberIndex {
public:
    explicit MemberIndex(const BatchJob& job);

    // Null if there is none, or if several domains have one.
    const BatchJob::Member* find(const std::string& name) const;

private:
    std::multimap<std::string, const BatchJob::Member*> by_short_name_;
};

}  // namespace tern::mpiexec
