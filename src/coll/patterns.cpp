#include "coll/patterns.hpp"

#include "coll/scratch.hpp"

namespace tern::coll {
namespace {

// One more dimension of this radix costs less than the two extra steps of guests and hosts.
constexpr int largest_odd_radix = 7;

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

Tree::Tree(const Levels& levels, int root, Fanouts fanouts, Order order) : order_(order) {
    while (count_ < levels.count && parent_ == proc_null) {
        const Team& team = levels.teams[count_];
        const int holder = team.member_holding(root), top = std::max(holder, 0), own = team.own_member();
        const int fanout = team.joins_machines() ? fanouts.between_machines : fanouts.within_machine;
        Tier& tier = tiers_[count_++] = {team, top, Branch::none(), Branch::none()};
        if (order == Order::any) {
            tier.after = Branch(team.size(), wrapped(own - top, team.size()), fanout);
        } else {
            if (own >= top) tier.after = Branch(team.size() - top, own - top, fanout);
            if (own <= top) tier.before = Branch(top + 1, own == top ? 0 : own + 1, fanout);
        }
        has_children_ |= tier.after.children + tier.before.children > 0;
        if (own == top) continue;
        const int parent = tier.before.parent > 0 ? tier.before.parent - 1
                                                  : wrapped(top + std::max(tier.after.parent, 0), team.size());
        parent_ = parent == holder ? root : team.rank_of(parent);
    }
}

std::vector<Tree::Subtree> Tree::children() const {
    std::vector<Subtree> all;
    for (const Tier& tier : std::span(tiers_).first(count_)) {
        tier.for_each_child([&, &team = tier.team](int member, int members) {
            all.push_back({team.rank_of(member), team.position_of(member), team.position_of(member + members)});
        });
    }
    std::ranges::sort(all, {}, &Subtree::first);
    return all;
}

Tree::Subtree Tree::own_subtree(int rank) const {
    const auto& [team, top, after, before] = tiers_[count_ - 1];
    if (parent_ == proc_null) return {rank, team.position_of(0), team.position_of(team.size())};
    const int own = team.own_member();
    return {rank, team.position_of(own), team.position_of(own + (own > top ? after : before).size)};
}

std::vector<int> Tree::family(int rank) const {
    std::vector<int> ranks;
    for_each_child([&](int child) { ranks.push_back(child); });
    ranks.push_back(rank);
    order_ == Order::ranks ? (void)std::ranges::sort(ranks) : (void)std::ranges::reverse(ranks);
    return ranks;
}

// Members are numbered from the root. A number with k trailing zeros is at height k, and the second tree is the first
// with all but the root moved on by one.
TwinTree::TwinTree(const Team& team, int root_member, bool is_second) {
    const int last = team.size() - 1;
    const auto moved = [&](int number, int by) { return number == 0 ? 0 : wrapped(number - 1 + by, last) + 1; };
    const auto rank_of = [&](int number) {
        return team.rank_of(wrapped(moved(number, -int{is_second}) + root_member, team.size()));
    };
    const int own = moved(wrapped(team.own_member() - root_member, team.size()), is_second), bit = own & -own;
    if (own == 0) {
        children.push_back(rank_of(static_cast<int>(std::bit_floor(static_cast<unsigned>(last)))));
        return;
    }
    const int above = (own ^ bit) | bit << 1;
    parent = rank_of(above <= last ? above : own ^ bit);
    if (bit > 1) children.push_back(rank_of(own - bit / 2));
    int step = bit / 2;
    while (step > 0 && own + step > last) step /= 2;
    if (step > 0) children.push_back(rank_of(own + step));
}

Pipeline::Pipeline(const Geometry& geometry, Scope scope, Count bytes) {
    constexpr Count shortest_segment = 16_KiB, segments_to_fill_a_tree = 16, bytes_per_link_of_a_chain = 256_KiB;
    const int ranks = scope == Scope::machine ? geometry.local_ranks().size() : geometry.size();
    // In a chain no rank handles the data more than twice, but the last waits for the first segment a long time.
    const bool chain = !geometry.crowded() && bytes >= ranks * bytes_per_link_of_a_chain;
    const int fanout = geometry.crowded() ? 8 : chain ? 1 : 2;
    is_short = bytes <= shortest_segment;
    fanouts = is_short ? short_fanouts(geometry) : Fanouts{fanout, fanout};
    const bool one_level = (scope == Scope::machine || !geometry.placement()) && ranks - 1 <= fanouts.within_machine;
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
