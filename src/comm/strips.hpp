// A walk through a grid in which consecutive cells lie close together. The grid is cut into strips that run along one
// dimension. The walk takes a strip layer by layer, and comes back through the one beside it.
//
// The walk's index is a cell's row-major number, and its rank is the cell's place in the walk.
#pragma once

#include <vector>

#include "p2p/rank_map.hpp"

namespace tern {

class Strips final : public RankMap {
public:
    // An int has no more factors than this.
    static constexpr int most_dimensions = 31;

    // Dimension i is cut into `pieces[i]`, whose widths differ by at most 1. The dimension `along` is in one piece.
    Strips(std::vector<int> dims, std::vector<int> pieces, int along);

    int size() const override { return cells_; }
    int at(int cell) const override;
    int index_of(int place) const override;

private:
    struct Piece {
        int number;
        int start;
        int width;
    };

    int dimensions() const { return static_cast<int>(dims_.size()); }
    Piece piece_around(int dimension, int coordinate) const;
    int mirrored_if(bool backwards, int dimension, int coordinate) const {
        return backwards ? dims_[dimension] - 1 - coordinate : coordinate;
    }

    std::vector<int> dims_;
    std::vector<int> pieces_;
    int along_;
    int cells_ = 1;
};

}  // namespace tern
