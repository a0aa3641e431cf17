// The ranks that nested loops visit, each loop with a stride of its own: a row, a column or a block of a grid, in any
// order of its dimensions and in either direction. The outermost loop may stop in the middle of a pass.
//
// Each stride is longer than all shorter ones reach together, so division finds a rank's index.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "p2p/rank_map.hpp"

namespace tern {

class Lattice final : public RankMap {
public:
    struct Axis {
        int extent;
        int stride;
    };

    // The innermost axis comes first. Those with an extent of 1 are dropped.
    Lattice(int first, int size, std::span<const Axis> axes);
    Lattice(int first, int size, int stride) : Lattice(first, size, {{Axis{size, stride}}}) {}

    // The lattice with the fewest axes that gives these ranks, of which there is at least one.
    static std::optional<Lattice> find(std::span<const int> ranks);

    int size() const override { return size_; }
    int at(int index) const override;
    int index_of(int rank) const override;

    std::span<const Axis> axes() const { return axes_; }

private:
    int first_;
    int size_;
    std::vector<Axis> axes_;
};

}  // namespace tern
