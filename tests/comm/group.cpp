#include <climits>

#include "comm/members.hpp"

namespace test {
namespace {

Members filtered(Members members, const Members& others, bool keep_common) {
    std::erase_if(members, [&](int each) { return (place_in(others, each) != MPI_UNDEFINED) != keep_common; });
    return members;
}

void expect_group(const Group& group, const Members& members) {
    EXPECT_EQ(group.members(), members);
    EXPECT_EQ(group.handle == MPI_GROUP_EMPTY, members.empty());
    int own = -1;
    MPI_Group_rank(group.handle, &own);
    EXPECT_EQ(own, place_in(members, rank));
}

TEST(Group, SetOperationsMatchTheModel) {
    Random random(1);
    for (int round = 0; round < 200; ++round) {
        const Members a = random_members(random), b = random_members(random);
        const Group first(a), second(b);
        Group united, common, rest;
        MPI_Group_union(first.handle, second.handle, &united.handle);
        MPI_Group_intersection(first.handle, second.handle, &common.handle);
        MPI_Group_difference(first.handle, second.handle, &rest.handle);

        Members both = a;
        for (const int each : filtered(b, a, false)) both.push_back(each);
        expect_group(united, both);
        expect_group(common, filtered(a, b, true));
        expect_group(rest, filtered(a, b, false));

        int result = -1;
        MPI_Group_compare(first.handle, second.handle, &result);
        const bool similar = std::is_permutation(a.begin(), a.end(), b.begin(), b.end());
        EXPECT_EQ(result, a == b ? MPI_IDENT : similar ? MPI_SIMILAR : MPI_UNEQUAL);

        Members ranks = sequence(a.size()), expected;
        for (const int each : a) expected.push_back(place_in(b, each));
        ranks.push_back(MPI_PROC_NULL);
        expected.push_back(MPI_PROC_NULL);
        Members translated(ranks.size());
        MPI_Group_translate_ranks(first.handle, ranks.size(), ranks.data(), second.handle, translated.data());
        EXPECT_EQ(translated, expected);
    }
}

TEST(Group, SelectionsMatchTheModel) {
    Random random(2);
    for (int round = 0; round < 200; ++round) {
        const Members members = random_members(random, 1);
        const int last_rank = static_cast<int>(members.size()) - 1;
        int ranges[3][3];
        int count = 0;
        Members ranks;
        for (int attempts = random.between(0, 3); attempts > 0; --attempts) {
            const int first = random.between(0, last_rank), last = random.between(0, last_rank);
            const int stride = (last < first ? -1 : 1) * random.between(1, 3);
            Members added;
            for (int each = first; stride > 0 ? each <= last : each >= last; each += stride) added.push_back(each);
            if (!filtered(added, ranks, true).empty()) continue;
            ranks.insert(ranks.end(), added.begin(), added.end());
            const int range[] = {first, last, stride};
            std::copy_n(range, 3, ranges[count++]);
        }
        Members chosen;
        for (const int each : ranks) chosen.push_back(members[each]);

        const Group group(members);
        Group included, excluded, range_included, range_excluded;
        MPI_Group_incl(group.handle, ranks.size(), ranks.data(), &included.handle);
        MPI_Group_excl(group.handle, ranks.size(), ranks.data(), &excluded.handle);
        MPI_Group_range_incl(group.handle, count, ranges, &range_included.handle);
        MPI_Group_range_excl(group.handle, count, ranges, &range_excluded.handle);
        expect_group(included, chosen);
        expect_group(range_included, chosen);
        expect_group(excluded, filtered(members, chosen, false));
        expect_group(range_excluded, filtered(members, chosen, false));
    }
}

TEST(Group, ARangeMayStepPastItsEnd) {
    int ranges[1][3] = {{0, size - 1, INT_MAX}};
    Group first;
    MPI_Group_range_incl(Group(MPI_COMM_WORLD).handle, 1, ranges, &first.handle);
    expect_group(first, {0});
}

TEST(Group, OutlivesItsCommunicator) {
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    const Group group(reversed);
    MPI_Comm_free(&reversed);
    const Members ascending = sequence(size);
    expect_group(group, Members(ascending.rbegin(), ascending.rend()));
}

TEST(Group, RefusesBadRanks) {
    const ReturnErrors returning;
    const Group world(MPI_COMM_WORLD);
    MPI_Group result;
    int twice[] = {0, 0}, beyond = size, translated = 0;
    EXPECT_ERROR(MPI_Group_incl(world.handle, 2, twice, &result), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Group_excl(world.handle, 2, twice, &result), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Group_incl(world.handle, 1, &beyond, &result), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Group_excl(world.handle, 1, &beyond, &result), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Group_translate_ranks(world.handle, 1, &beyond, world.handle, &translated), MPI_ERR_RANK);

    int no_stride[1][3] = {{0, 0, 0}}, backwards[1][3] = {{0, 1, -1}}, too_far[1][3] = {{0, INT_MAX, 1}};
    int overlapping[2][3] = {{0, size - 1, 1}, {0, 0, 1}};
    EXPECT_ERROR(MPI_Group_range_incl(world.handle, 1, no_stride, &result), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Group_range_incl(world.handle, 1, backwards, &result), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Group_range_excl(world.handle, 1, too_far, &result), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Group_range_incl(world.handle, 2, overlapping, &result), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Group_size(MPI_GROUP_NULL, &translated), MPI_ERR_GROUP);
}

}  // namespace
}  // namespace test
