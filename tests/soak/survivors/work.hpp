// What the ranks do between two agreements.
#pragma once

#include "ranks/round.hpp"

namespace soak {

// Returns on every survivor, with `has_failed` set where it met an error. Tells whether it revoked without a death.
bool work(Round& round, bool threads);

}  // namespace soak
