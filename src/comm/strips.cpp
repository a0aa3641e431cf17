#include "comm/strips.hpp"

#include <array>
#include <cassert>

#include "base/types.hpp"

namespace tern {

Strips::Strips(std::vector<int> dims, std::vector<int> pieces, int along)
    : dims_(std::move(dims)), pieces_(std::move(pieces)), along_(along) {
    assert(dimensions() <= most_dimensions && pieces_[along_] == 1);
    for (const int extent : dims_) cells_ *= extent;
}

Strips::Piece Strips::piece_around(int dimension, int coordinate) const {
    const Count extent = dims_[dimension], pieces = pieces_[dimension];
    const auto start_of = [&](Count number) { return static_cast<int>((number * extent + pieces - 1) / pieces); };
    const auto number = static_cast<int>(coordinate * pieces / extent);
    return {number, start_of(number), start_of(number + 1) - start_of(number)};
}

// Both directions narrow the grid down to one strip, a dimension at a time. `slab` counts the slabs of that depth that
// the walk has passed, and the next dimension runs backwards in every other one.
int Strips::at(int cell) const {
    std::array<int, most_dimensions> coords{};
    for (int dimension = dimensions(); dimension-- > 0; cell /= dims_[dimension])
        coords[dimension] = cell % dims_[dimension];

    int place = 0, volume = cells_, slab = 0, area = 1, in_layer = 0;
    for (int dimension = 0; dimension < dimensions(); ++dimension) {
        if (dimension == along_) continue;
        const int coordinate = mirrored_if(slab % 2 == 1, dimension, coords[dimension]);
        const Piece piece = piece_around(dimension, coordinate);
        const int plane = volume / dims_[dimension];
        place += piece.start * plane;
        volume = piece.width * plane;
        slab = slab * pieces_[dimension] + piece.number;
        area *= piece.width;
        in_layer = in_layer * piece.width + coordinate - piece.start;
    }
    return place + mirrored_if(slab % 2 == 1, along_, coords[along_]) * area + in_layer;
}

int Strips::index_of(int place) const {
    if (place < 0 || place >= cells_) return undefined;
    std::array<Piece, most_dimensions> pieces;
    std::array<bool, most_dimensions> backwards;
    int volume = cells_, slab = 0;
    for (int dimension = 0; dimension < dimensions(); ++dimension) {
        if (dimension == along_) continue;
        const int plane = volume / dims_[dimension];
        const Piece piece = pieces[dimension] = piece_around(dimension, place / plane);
        backwards[dimension] = slab % 2 == 1;
        place -= piece.start * plane;
        volume = piece.width * plane;
        slab = slab * pieces_[dimension] + piece.number;
    }

    const int area = volume / dims_[along_];
    int cell = 0, in_layer = place % area;
    for (int dimension = dimensions(), stride = 1; dimension-- > 0; stride *= dims_[dimension]) {
        if (dimension == along_) {
            cell += mirrored_if(slab % 2 == 1, dimension, place / area) * stride;
        } else {
            const Piece piece = pieces[dimension];
            cell += mirrored_if(backwards[dimension], dimension, piece.start + in_layer % piece.width) * stride;
            in_layer /= piece.width;
        }
    }
    return cell;
}

}  // namespace tern
