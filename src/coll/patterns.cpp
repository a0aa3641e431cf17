#include "coll/patterns.hpp"

#include "coll/scratch.hpp"

namespace tern::coll {
namespace {

// One more dimension of this radix costs less than the two extra steps of guests and hosts.
constexpr int largest_odd_radix = 7;

int wrapped(int value, int size) { return value < 0 ? value + size : value >= size ? value - size : value; }

// The largest factor up to the preferred one, or else a small one above it; zero if there is none.
int next_radix(int size, int preferred) {
    for (int radix = std::min(size, preferred); radix > 1; --radix)
        if (size % radix == 0) return radix;
    for (int radix = preferred + 1; radix <= largest_odd_radix; ++radix)
        if (size % radix == 0) return radix;
    return 0;
}

bool has_only_small_factors(int size, int preferred) {
    while (const int radix = next_radix(size, preferred)) size /= radix;
    return size == 1;
}

}  // namespace

Branch::Branch(int positions, int position, int fanout) : position(position), size(positions) {
    for (int top = 0;;) {
        if (size - 1 <= fanout) {  // the usual end, reached without dividing
            stride = 1;
            if (top == position) {
                children = size - 1;
            } else {
                parent = top;
                size = 1;
            }
            return;
        }
        stride = (size - 2) / fanout + 1;
        if (top == position) break;
        parent = top;
        top = position - (position - parent - 1) % stride;
        size = std::min(stride, parent + size - top);
    }
    children = (size - 2) / stride + 1;
}

Tree::Tree(const Geometry& geometry, Scope scope, int root, int fanout)
    : team_(geometry, scope == Scope::flat ? Scope::flat : Scope::local),
      placement_(geometry.placement()),
      root_(root),
      top_member_(root) {
    if (scope == Scope::machines) {
        const auto [machine, index] = placement_->seat_of(root);
        root_machine_ = machine;
        top_member_ = machine == geometry.seat().machine ? index : 0;
        if (team_.own_member() == top_member_) {
            const int machines = placement_->machine_count();
            outer_ = Branch(machines, wrapped(geometry.seat().machine - machine, machines), fanout);
        }
    }
    inner_ = Branch(team_.size(), wrapped(team_.own_member() - top_member_, team_.size()), fanout);
}

int Tree::rank_inside(int position) const { return team_.rank_of(wrapped(position + top_member_, team_.size())); }

int Tree::rank_outside(int position) const {
    if (position == 0) return root_;
    return placement_->rank_at({wrapped(position + root_machine_, placement_->machine_count()), 0});
}

int Tree::parent() const {
    if (inner_.parent >= 0) return rank_inside(inner_.parent);
    return outer_.parent >= 0 ? rank_outside(outer_.parent) : proc_null;
}

int Tree::child(int index) const {
    if (index < inner_.children) return rank_inside(inner_.child(index));
    return rank_outside(outer_.child(index - inner_.children));
}

std::vector<int> Tree::family() const {
    std::vector<int> ranks(1 + children(), rank_inside(inner_.position));
    for (int index = 0; index < children(); ++index) ranks[1 + index] = child(index);
    return ranks;
}

Pipeline::Pipeline(const Geometry& geometry, Scope scope, Count bytes) {
    constexpr Count shortest_segment = 16_KiB, segments_to_fill_a_tree = 16, bytes_per_link_of_a_chain = 256_KiB;
    const int ranks = scope == Scope::local ? Team(geometry, scope).size() : geometry.size();
    // In a chain no rank handles the data more than twice, but the last waits for the first segment a long time.
    const bool chain = !geometry.crowded() && bytes >= ranks * bytes_per_link_of_a_chain;
    fanout = bytes <= shortest_segment ? short_fanout(geometry) : geometry.crowded() ? 8 : chain ? 1 : 2;
    const bool one_level = scope != Scope::machines && ranks - 1 <= fanout;
    const Count wanted = chain ? bytes / (4 * Count{ranks}) : bytes / segments_to_fill_a_tree;
    segment_bytes = one_level ? longest_segment : std::clamp(wanted, shortest_segment, longest_segment);
}

Butterfly::Butterfly(const Team& team, int preferred_radix) : team_(team) {
    while (!has_only_small_factors(team.size() - guests_, preferred_radix)) ++guests_;
    position_ = team.own_member() < 2 * guests_ ? team.own_member() / 2 : team.own_member() - guests_;
    const int positions = team.size() - guests_;
    for (int stride = 1; stride < positions;) {
        const int radix = next_radix(positions / stride, preferred_radix);
        dimensions_[dimension_count_++] = {radix, stride, position_ / stride % radix};
        stride *= radix;
    }
}

std::vector<int> Butterfly::ranks_along(const Dimension& dimension) const {
    std::vector<int> ranks(dimension.radix);
    for (int digit = 0; digit < dimension.radix; ++digit) ranks[digit] = rank_along(dimension, digit);
    return ranks;
}

}  // namespace tern::coll
