// What the ranks do between two agreements.
#pragma once

#include "ranks/round.hpp"

namespace soak {

// Returns on every survivor, with `has_failed` set where it met an error.
void work(Round& round, bool threads);

}  // namespace soak
