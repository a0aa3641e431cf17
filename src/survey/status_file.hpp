// A rank that has slept or polled for a while writes what it waits for to its status file: a memfd, which the same
// user's other processes read through /proc. So looking never disturbs a rank.
#pragma once

#include <sys/types.h>

#include "base/descriptor.hpp"
#include "survey/rank_state.hpp"

namespace tern::survey {

class StatusFile {
public:
    // No states withdraw the status file. A failure only leaves readers uninformed.
    void post(const RankStates& states);

private:
    Descriptor file_;
};

// From the process's status file, or else from what the kernel says of it.
RankStates look_at_rank(int rank, pid_t process);

}  // namespace tern::survey
