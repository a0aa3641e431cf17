// The ranks of a placement, machine after machine.
#pragma once

#include <vector>

#include "launch/placement.hpp"
#include "p2p/rank_map.hpp"

namespace tern {

class MachineOrder final : public RankMap {
public:
    explicit MachineOrder(launch::Placement placement);

    int size() const override { return placement_.rank_count(); }
    int at(int index) const override { return placement_.rank_at(seat_at(index)); }
    int index_of(int rank) const override;

    launch::Placement::Seat seat_at(int index) const;

private:
    // Consecutive machines with equally many ranks.
    struct Run {
        int first_machine;
        int first_index;
        int ranks_each;
    };

    launch::Placement placement_;
    std::vector<Run> runs_;
};

}  // namespace tern
