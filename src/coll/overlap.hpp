// Runs the stages of a long collective at the same time, on different segments of its data.
#pragma once

#include <functional>

#include "coll/call.hpp"

namespace tern::coll {

// Each segment passes through these in turn; any may be empty. The first and the last take turns, in an order that
// depends only on the lead. The middle one runs beside them, so no sender and receiver may meet both in it and in them.
struct Stages {
    using Stage = std::function<Task(Count segment)>;

    Stage first;
    Stage middle;
    Stage last;
    int lead;  // by how many segments the first stage is ahead of the last, so `lead + 1` are under way
};

Task overlap(Call& call, Count segments, const Stages& stages);

}  // namespace tern::coll
