#include "p2p/lattice.hpp"

#include <algorithm>
#include <cassert>
#include <cstdlib>

#include "base/types.hpp"

namespace tern {
namespace {

Count length_of(Lattice::Axis axis) { return std::abs(Count{axis.stride}); }

// How far the axes with strides shorter than `length` reach together.
Count reach_below(std::span<const Lattice::Axis> axes, Count length) {
    Count reach = 0;
    for (const Lattice::Axis axis : axes)
        if (length_of(axis) < length) reach += (axis.extent - 1) * length_of(axis);
    return reach;
}

bool are_nested(std::span<const Lattice::Axis> axes) {
    return std::all_of(axes.begin(), axes.end(), [&](Lattice::Axis axis) {
        const auto as_long = [&](Lattice::Axis other) { return length_of(other) == length_of(axis); };
        return std::count_if(axes.begin(), axes.end(), as_long) == 1 &&
               reach_below(axes, length_of(axis)) < length_of(axis);
    });
}

}  // namespace

Lattice::Lattice(int first, int size, std::span<const Axis> axes) : first_(first), size_(size) {
    for (const Axis axis : axes)
        if (axis.extent > 1) axes_.push_back(axis);
    assert(are_nested(axes_));
}

std::optional<Lattice> Lattice::find(std::span<const int> ranks) {
    const Count size = std::ssize(ranks);
    std::vector<Axis> axes;
    for (Count step = 1; step < size; step *= axes.back().extent) {
        Axis axis{2, ranks[step] - ranks[0]};
        for (Count next = 2 * step; next < size && ranks[next] - ranks[next - step] == axis.stride; next += step)
            ++axis.extent;
        axes.push_back(axis);
    }
    if (!are_nested(axes)) return {};
    Lattice lattice(ranks[0], static_cast<int>(size), axes);
    for (int index = 0; index < size; ++index)
        if (lattice.at(index) != ranks[index]) return {};
    return lattice;
}

int Lattice::at(int index) const {
    Count rank = first_;
    for (const Axis axis : axes_) {
        rank += Count{index % axis.extent} * axis.stride;
        index /= axis.extent;
    }
    return static_cast<int>(rank);
}

int Lattice::index_of(int rank) const {
    Count offset = Count{rank} - first_;  // and then from the lowest rank
    for (const Axis axis : axes_)
        if (axis.stride < 0) offset += (axis.extent - 1) * length_of(axis);
    if (offset < 0) return undefined;

    Count index = 0;
    for (Count previous = Count{1} << 32;;) {  // from the longest stride to the shortest
        const Axis* longest = nullptr;
        Count step = 1, its_step = 0;
        for (const Axis& axis : axes_) {
            if (length_of(axis) < previous && (!longest || length_of(axis) > length_of(*longest))) {
                longest = &axis;
                its_step = step;
            }
            step *= axis.extent;
        }
        if (!longest) return offset == 0 && index < size_ ? static_cast<int>(index) : undefined;
        previous = length_of(*longest);
        const Count digit = offset / previous;
        if (digit >= longest->extent) return undefined;
        offset %= previous;
        index += (longest->stride > 0 ? digit : longest->extent - 1 - digit) * its_step;
    }
}

}  // namespace tern
