// Which process takes which cell of a Cartesian grid, so that few neighbours are on different machines.
//
// The machines take turns along a walk in strips. The halo, which is the number of such pairs of neighbours, is counted
// for the most promising strips and for the order as it is, and the least wins. All processes come to the same result
// without talking, in time linear in the grid's size.
#pragma once

#include <span>

#include "launch/placement.hpp"
#include "p2p/group.hpp"

namespace tern {

// The members of `group`, one for each cell, in the row-major order of their cells. That is `group` itself unless
// another order has less halo. `job` is the placement of this process's job.
Ref<Group> order_for_grid(Group& group, const launch::Placement& job, std::span<const int> dims,
                          const std::vector<bool>& periods);

}  // namespace tern
