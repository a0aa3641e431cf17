// Who kept whom waiting.
//
// A call waits from its start until the last of those has come whom it needs: the senders of its messages, the
// receivers of its long or synchronous sends, and the members of its collectives. While that rank is itself waiting,
// the blame passes on to the rank that it waits for.
#pragma once

#include <array>

#include "tern/report/trace.hpp"

namespace tern::command {

struct Wait {
    enum Kind : std::uint8_t { for_sender, for_receiver, in_collective, kind_count };

    Trace::CallIndex call;
    Nanoseconds until;
    int for_row;
    Kind kind;
};

// At most one for each call. Sorts the trace's messages and meetings.
std::vector<Wait> find_waits(Trace& trace);

// The time that others lost to one rank, by the kind of their waits.
using Blame = std::array<Nanoseconds, Wait::kind_count>;

// One for each rank. Together they hold the time of all waits.
std::vector<Blame> assign_blame(const Trace& trace, const std::vector<Wait>& waits);

}  // namespace tern::command
