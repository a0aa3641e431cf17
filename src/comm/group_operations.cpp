#include "comm/group_operations.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "p2p/lattice.hpp"

namespace tern {
namespace {

Ref<Group> in_session_of(const Group& origin, Ref<Group> group) {
    if (group->size() > 0) group->session = origin.session;
    return group;
}

Ref<Group> derived_group(const Group& origin, std::vector<ProcessId> members) {
    return in_session_of(origin, Group::of(std::move(members)));
}

// Appends the members of `group` whose rank is wanted.
template <class Predicate>
std::vector<ProcessId> members_where(const Group& group, Predicate wanted, std::vector<ProcessId> members = {}) {
    for (int rank = 0; rank < group.size(); ++rank)
        if (wanted(rank)) members.push_back(group[rank]);
    return members;
}

// Tells whether a rank of `group` is, or is not, also in `other`.
auto membership(const Group& group, const Group& other, bool is_member) {
    return [&group, &other, is_member](int rank) { return (other.rank_of(group[rank]) != undefined) == is_member; };
}

std::vector<int> sorted_distinct(const Group& group, std::span<const int> ranks) {
    for (const int rank : ranks) checked_member(rank, group.size(), "rank");
    std::vector<int> sorted(ranks.begin(), ranks.end());
    std::sort(sorted.begin(), sorted.end());
    const auto repeated = std::adjacent_find(sorted.begin(), sorted.end());
    if (repeated != sorted.end()) fail(ErrorClass::rank, "rank {} is named more than once", *repeated);
    return sorted;
}

int checked_length(const Group& group, RankRange range) {
    const Count distance = Count{range.last} - range.first;
    if (range.stride == 0 || distance * (range.stride > 0 ? 1 : -1) < 0)
        fail(ErrorClass::arg, "a stride of {} does not lead from rank {} to {}", range.stride, range.first, range.last);
    const Count steps = distance / range.stride;
    checked_member(range.first, group.size(), "the range's first rank");
    checked_member(range.first + steps * range.stride, group.size(), "the range's last rank");
    return static_cast<int>(steps + 1);
}

std::vector<int> ranks_in(const Group& group, std::span<const RankRange> ranges) {
    std::vector<int> ranks;
    for (const RankRange& range : ranges) {
        const int length = checked_length(group, range);
        for (int step = 0; step < length; ++step) ranks.push_back(range.first + step * range.stride);
        if (std::ssize(ranks) > group.size()) break;  // enough to show a repeat
    }
    return ranks;
}

}  // namespace

int checked_member(Count rank, int size, const char* role) {
    if (rank < 0 || rank >= size) fail(ErrorClass::rank, "{} {} is not among the {} processes", role, rank, size);
    return static_cast<int>(rank);
}

Likeness compare(const Group& first, const Group& second) {
    if (&first == &second) return Likeness::identical;
    if (first.size() != second.size()) return Likeness::unequal;
    if (first.is_range() && second.is_range() && first[0] == second[0] && first.stride() == second.stride())
        return Likeness::identical;
    Likeness likeness = Likeness::identical;
    for (int rank = 0; rank < first.size(); ++rank) {
        if (first[rank] == second[rank]) continue;
        if (second.rank_of(first[rank]) == undefined) return Likeness::unequal;
        likeness = Likeness::similar;
    }
    return likeness;
}

std::vector<int> translate_ranks(const Group& from, std::span<const int> ranks, const Group& to) {
    std::vector<int> translated(ranks.begin(), ranks.end());
    for (int& rank : translated)
        if (rank != proc_null) rank = to.rank_of(from[checked_member(rank, from.size(), "rank")]);
    return translated;
}

Ref<Group> group_union(const Group& first, const Group& second) {
    return derived_group(
        first.size() > 0 ? first : second,
        members_where(second, membership(second, first, false), members_where(first, [](int) { return true; })));
}

Ref<Group> group_intersection(const Group& first, const Group& second) {
    return derived_group(first, members_where(first, membership(first, second, true)));
}

Ref<Group> group_difference(const Group& first, const Group& second) {
    return derived_group(first, members_where(first, membership(first, second, false)));
}

Ref<Group> include_ranks(const Group& group, std::span<const int> ranks) {
    sorted_distinct(group, ranks);
    std::vector<ProcessId> members;
    members.reserve(ranks.size());
    for (const int rank : ranks) members.push_back(group[rank]);
    return derived_group(group, std::move(members));
}

Ref<Group> exclude_ranks(const Group& group, std::span<const int> ranks) {
    const std::vector<int> excluded = sorted_distinct(group, ranks);
    return derived_group(group, members_where(group, [&](int rank) {
                             return !std::binary_search(excluded.begin(), excluded.end(), rank);
                         }));
}

Ref<Group> include_ranges(const Group& group, std::span<const RankRange> ranges) {
    if (ranges.size() == 1) return slice(group, ranges[0].first, checked_length(group, ranges[0]), ranges[0].stride);
    return include_ranks(group, ranks_in(group, ranges));
}

Ref<Group> exclude_ranges(const Group& group, std::span<const RankRange> ranges) {
    return exclude_ranks(group, ranks_in(group, ranges));
}

Ref<Group> slice(const Group& group, int first, int count, int stride) {
    if (group.is_range())
        return in_session_of(group, Group::range(group[first], count, count > 1 ? stride * group.stride() : 1));
    if (count == 0) return Group::empty();
    return in_session_of(group, group.select(std::make_shared<Lattice>(first, count, stride)));
}

}  // namespace tern
