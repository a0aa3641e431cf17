// A rank that has slept for a while posts a bulletin of what it waits for: a memfd, which the same user's other
// processes read through /proc. So looking never disturbs a rank.
#pragma once

#include <sys/types.h>

#include "base/descriptor.hpp"
#include "survey/rank_state.hpp"

namespace tern::survey {

class Bulletin {
public:
    // No states withdraw the bulletin. A failure only leaves readers uninformed.
    void post(const RankStates& states);

private:
    Descriptor file_;
};

// From the process's bulletin, or else from what the kernel says of it.
RankStates look_at_rank(int rank, pid_t process);

}  // namespace tern::survey
