// Who kept whom waiting: the sender of a message that left after its receiver began to wait, and the last rank to
// enter a blocking collective.
#pragma once

#include "tern/report/trace.hpp"

namespace tern::command {

// The time that other ranks lost to one rank.
struct Blame {
    Nanoseconds by_late_sends = 0;
    Nanoseconds by_late_collectives = 0;

    Nanoseconds total() const { return by_late_sends + by_late_collectives; }
};

// One for each rank. Sorts the trace's messages and meetings.
std::vector<Blame> assign_blame(Trace& trace);

}  // namespace tern::command
