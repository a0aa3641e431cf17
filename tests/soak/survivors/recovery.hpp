// The steps of a recovery, with checks of what they promise.
#pragma once

#include "ranks/round.hpp"

namespace soak {

constexpr int most_members = 24;  // each has a bit in an agreement's flag

struct Accord {
    bool all_are_well;  // of those whose votes were counted
    bool all_go_on;
    bool has_no_error;
};

// What these return goes into the round's random numbers, so members that are told differently soon disagree on a word.
Accord agree(Round& round, bool goes_on = true);
// Frees the round's communicator, and gives it one of the survivors.
void shrink(Round& round);

// At times one member revokes a communicator that the others may still be making.
void perhaps_revoke(MPI_Comm newborn, Round& round);

// Spawns `count` ranks into the round's communicator.
void replace(Round& round, int count, char* program, char** arguments);
// The other side of that. The process ends if it cannot join.
Round join(MPI_Comm parent);

}  // namespace soak
