// Groups made from groups. Each operation takes time and memory near linear in the groups' sizes, and a regular
// result is kept as a range or a formula.
#pragma once

#include <span>
#include <vector>

#include "p2p/group.hpp"

namespace tern {

// From the closest to the least alike. Only communicators can be congruent.
enum class Likeness { identical, congruent, similar, unequal };

// One triplet of MPI_Group_range_incl.
struct RankRange {
    int first;
    int last;
    int stride;
};

// Returns the rank, if it is one of `size`. `role` is what the message calls it.
int checked_member(Count rank, int size, const char* role);

Likeness compare(const Group& first, const Group& second);

std::vector<int> translate_ranks(const Group& from, std::span<const int> ranks, const Group& to);

Ref<Group> group_union(const Group& first, const Group& second);
Ref<Group> group_intersection(const Group& first, const Group& second);
Ref<Group> group_difference(const Group& first, const Group& second);

Ref<Group> include_ranks(const Group& group, std::span<const int> ranks);
Ref<Group> exclude_ranks(const Group& group, std::span<const int> ranks);
Ref<Group> include_ranges(const Group& group, std::span<const RankRange> ranges);
Ref<Group> exclude_ranges(const Group& group, std::span<const RankRange> ranges);

// The members at `count` ranks from `first` on, all of which exist. Constant time for a range.
Ref<Group> slice(const Group& group, int first, int count, int stride = 1);

}  // namespace tern
