#include "comm/machine_order.hpp"

#include <algorithm>

#include "base/types.hpp"

namespace tern {

MachineOrder::MachineOrder(launch::Placement placement) : placement_(std::move(placement)) {
    for (int machine = 0, index = 0; index < size(); ++machine) {
        const int ranks = placement_.ranks_on(machine);
        if (runs_.empty() || runs_.back().ranks_each != ranks) runs_.push_back({machine, index, ranks});
        index += ranks;
    }
}

launch::Placement::Seat MachineOrder::seat_at(int index) const {
    const Run run = std::partition_point(runs_.begin(), runs_.end(),
                                         [&](const Run& each) { return each.first_index <= index; })[-1];
    const int offset = index - run.first_index;
    return {run.first_machine + offset / run.ranks_each, offset % run.ranks_each};
}

int MachineOrder::index_of(int rank) const {
    if (rank < 0 || rank >= size()) return undefined;
    const launch::Placement::Seat seat = placement_.seat_of(rank);
    const Run run = std::partition_point(runs_.begin(), runs_.end(),
                                         [&](const Run& each) { return each.first_machine <= seat.machine; })[-1];
    return run.first_index + (seat.machine - run.first_machine) * run.ranks_each + seat.index;
}

}  // namespace tern
