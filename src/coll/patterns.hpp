// The two patterns that the logarithmic algorithms follow, as one rank sees them, and how wide to make them.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "coll/geometry.hpp"

namespace tern::coll {

// Sending a short message costs a fraction of its latency, so a rank may as well send several in each step.
inline int short_radix(const Geometry& geometry) { return geometry.crowded() ? 16 : 4; }
inline int short_fanout(const Geometry& geometry) { return geometry.crowded() ? 256 : 4; }

// A place in a tree of positions from 0, the top. Each subtree holds consecutive positions, and its top comes first.
struct Branch {
    Branch() = default;
    Branch(int positions, int position, int fanout);

    int child(int index) const { return position + 1 + index * stride; }
    int child_size(int index) const { return std::min(stride, position + size - child(index)); }

    int position = 0;
    int parent = -1;
    int size = 1;    // of the subtree
    int stride = 1;  // the size of a child's subtree; the last may be smaller
    int children = 0;
};

// A tree of ranks. Over machines it is a tree of machines, each of which holds a tree of its own.
// If the root is rank 0 and machines hold consecutive ranks, every subtree does too, and children come in rank order.
class Tree {
public:
    // In the local scope the root is the machine's leader, and `root` must be zero.
    Tree(const Geometry& geometry, Scope scope, int root, int fanout);

    int parent() const;  // proc_null at the root
    int children() const { return inner_.children + outer_.children; }
    int child(int index) const;
    std::vector<int> family() const;  // this rank, then its children

private:
    int rank_inside(int position) const;
    int rank_outside(int position) const;

    Team team_;  // of the inner tree
    const launch::Placement* placement_;
    int root_;
    int root_machine_ = 0;
    int top_member_;
    Branch inner_;
    Branch outer_;  // only the top of an inner tree has one
};

// How to move data along a tree, so that all of its levels work at once.
struct Pipeline {
    Pipeline(const Geometry& geometry, Scope scope, Count bytes);

    int fanout;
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

    // The first member that the rank at `digit` has heard from before this dimension. `digit` may be the radix.
    int first_member_behind(const Dimension& dimension, int digit) const {
        return member_at(position_ - position_ % dimension.stride + (digit - dimension.digit) * dimension.stride);
    }

private:
    int member_at(int position) const { return position + std::min(position, guests_); }

    Team team_;
    int guests_ = 0;
    int position_;
    std::size_t dimension_count_ = 0;
    std::array<Dimension, 31> dimensions_;
};

}  // namespace tern::coll
