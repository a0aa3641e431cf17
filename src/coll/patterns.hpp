// The patterns that the logarithmic algorithms follow, as one rank sees them, and how wide to make them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "coll/geometry.hpp"
#include "datatype/op.hpp"

namespace tern::coll {

// Sending a short message costs a fraction of its latency, so a rank may as well send several in each step.
inline int short_radix(const Geometry& geometry) { return geometry.crowded() ? 16 : 4; }

// How many children a rank has at each level of a tree.
struct Fanouts {
    int within_machine;
    int between_machines;
};
inline Fanouts short_fanouts(const Geometry& geometry) {
    return {geometry.crowded() ? 256 : geometry.has_cache_groups() ? 7 : 4, 4};
}

// Of a binary tree.
inline int machine_tree_depth(const Geometry& geometry) {
    return static_cast<int>(std::bit_width(static_cast<unsigned>(geometry.placement()->machine_count())));
}

inline Order order_for(const Op& op) { return op.commutative() ? Order::any : Order::ranks; }

// For a value that is less than `size` out of range.
inline int wrapped(int value, int size) { return value < 0 ? value + size : value >= size ? value - size : value; }

// A place in a tree of positions from 0, the top. Each subtree holds consecutive positions, and its top comes first.
struct Branch {
    static Branch none() { return {1, 0, 1}; }
    Branch() = default;
    Branch(int positions, int position, int fanout);

    int child(int index) const { return position + 1 + index * stride; }
    int child_size(int index) const { return std::min(stride, position + size - child(index)); }

    int position;
    int parent;  // -1 at the top
    int size;    // of the subtree
    int stride;  // the size of a child's subtree; the last may be smaller
    int children;
};

inline Branch::Branch(int positions, int position, int fanout)
    : position(position), parent(-1), size(positions), stride(1), children(0) {
    if (fanout == 1) {  // which the loop would walk from end to end
        parent = position - 1;
        size = positions - position;
        stride = size - 1;
        children = size > 1;
        return;
    }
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

// A tree of ranks that goes through the levels: the members of each team form a tree, whose top takes part in the next
// team. The root leads all the parts that hold it. So data crosses into a machine, socket or cache group only once.
class Tree {
public:
    // The positions of a subtree, or its ranks with Order::ranks. They mean nothing with Order::any.
    struct Subtree {
        int top;
        int first;
        int end;
    };

    // In any order, the members of a team are counted from its top round. Otherwise the top has children on both sides.
    Tree(const Levels& levels, int root, Fanouts fanouts, Order order = Order::any);

    int parent() const { return parent_; }  // proc_null at the root

    bool has_children() const { return has_children_; }

    // From the farthest to the nearest.
    template <class Visit>
    void for_each_child(Visit visit) const {
        for (int level = count_; level-- > 0;)
            tiers_[level].for_each_child([&](int member, int) { visit(tiers_[level].team.rank_of(member)); });
    }
    // This rank and its children, in their order if the tree has one, and otherwise from the nearest on.
    std::vector<int> family(int rank) const;
    std::vector<Subtree> children() const;
    Subtree own_subtree(int rank) const;

private:
    struct Tier {
        // Gives each child's member, and the number of members in its subtree.
        template <class Visit>
        void for_each_child(Visit visit) const {
            for (int i = after.children; i-- > 0;)
                visit(wrapped(top + after.child(i), team.size()), after.child_size(i));
            for (int i = before.children; i-- > 0;) visit(before.child(i) - 1, before.child_size(i));
        }

        Team team;
        int top;
        Branch after;   // position 0 is the top, and the members after it follow
        Branch before;  // position 0 is the top, and those from the first member on follow
    };

    std::array<Tier, std::tuple_size_v<decltype(Levels::teams)>> tiers_;  // those in which this rank takes part
    int count_ = 0;
    int parent_ = proc_null;
    bool has_children_ = false;
    Order order_;
};

// One of two binary trees over a team. A member that has children in one is a leaf in the other, and the root has one
// child. So if half of the data takes each, no member sends or receives more than the whole.
struct TwinTree {
    TwinTree(const Team& team, int root_member, bool is_second);

    int parent = proc_null;
    std::vector<int> children;
};

// How to move data along a tree, so that all of its levels work at once.
struct Pipeline {
    Pipeline(const Geometry& geometry, Scope scope, Count bytes);

    Tree tree(const Geometry& geometry, Scope scope, int root, Order order = Order::any) const {
        return {geometry.levels(scope, order, is_short), root, fanouts, order};
    }

    // Each level gives its leader more children, who cost little only if the data is short.
    bool is_short;
    Fanouts fanouts;
    Count segment_bytes;
};

// A team arranged as a grid. After each rank has talked along each dimension in turn, all have heard from all, and
// the first dimension joins neighbours, so the order of the ranks is kept.
//
// The grid takes the largest size that has only small factors. Each member that is left over is the guest of the one
// before it, its host, which stands for both.
class Butterfly {
public:
    struct Dimension {
        int radix;
        int stride;  // in positions
        int digit;   // this rank's
    };

    Butterfly(const Team& team, int preferred_radix);

    bool is_guest() const { return team_.own_member() < 2 * guests_ && team_.own_member() % 2 == 1; }
    bool is_host() const { return team_.own_member() < 2 * guests_ && team_.own_member() % 2 == 0; }
    int partner() const { return team_.rank_of(team_.own_member() ^ 1); }  // of a host or a guest

    std::span<const Dimension> dimensions() const { return {dimensions_.data(), dimension_count_}; }
    int rank_along(const Dimension& dimension, int digit) const {
        return team_.rank_of(member_at(position_ + (digit - dimension.digit) * dimension.stride));
    }
    std::vector<int> ranks_along(const Dimension& dimension) const;

private:
    int member_at(int position) const { return position + std::min(position, guests_); }

    Team team_;
    int guests_ = 0;
    int position_;
    std::size_t dimension_count_ = 0;
    std::array<Dimension, 31> dimensions_;
};

}  // namespace tern::coll
