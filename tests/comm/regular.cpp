// Splits whose parts are kept as formulas in a job of some dozens of ranks.
#include <functional>

#include "comm/members.hpp"

namespace test {
namespace {

// A color and a key for a rank of the parent.
using Rule = std::function<std::pair<int, int>(int)>;

const Rule rules[] = {
    [](int) { return std::pair(0, 0); },
    [](int r) { return std::pair(0, -r); },
    [](int r) { return std::pair(r / 6, r); },
    [](int r) { return std::pair(r % 6, -r); },
    [](int r) { return std::pair(r / 3 % 2, r); },
    [](int r) { return std::pair(r / 3 % 2, -r); },
    [](int r) { return std::pair(r < 30 ? 0 : MPI_UNDEFINED, r % 5); },
    [](int r) { return std::pair(r % 6 == 0 ? MPI_UNDEFINED : 0, r % 6 - r / 6 * 6); },
    [](int r) { return std::pair(r / 32, r % 2 * 16 + r / 2 % 2 * 8 + r / 4 % 2 * 4 + r / 8 % 2 * 2 + r / 16 % 2); },
    [](int r) { return std::pair(r % 2, r % 2 ? r * r % 11 : 0); },
};

Members split_and_check(MPI_Comm comm, const Members& members, const Rule& rule, Comm& part) {
    const auto choice_of = [&](int each) { return rule(place_in(members, each)); };
    const int color = choice_of(rank).first;
    MPI_Comm_split(comm, color, choice_of(rank).second, &part.handle);
    Members expected = members;
    std::erase_if(expected, [&](int each) { return color == MPI_UNDEFINED || choice_of(each).first != color; });
    std::stable_sort(expected.begin(), expected.end(), [&](int a, int b) { return choice_of(a) < choice_of(b); });
    expect_members(part.handle, expected);
    if (expected.empty()) return {};

    Members places(size);
    MPI_Group_translate_ranks(Group(MPI_COMM_WORLD).handle, size, sequence(size).data(), Group(part.handle).handle,
                              places.data());
    for (int each = 0; each < size; ++each) EXPECT_EQ(places[each], place_in(expected, each));
    return expected;
}

TEST(Regular, SplitsMatchTheModel) {
    for (const Rule& rule : rules) {
        Comm part, smaller;
        const Members members = split_and_check(MPI_COMM_WORLD, sequence(size), rule, part);
        if (!members.empty()) split_and_check(part.handle, members, rules[7], smaller);
    }
}

TEST(Regular, SplitsNestToAnyDepth) {
    Members members = sequence(size);
    Comm parts[12];
    MPI_Comm parent = MPI_COMM_WORLD;
    for (Comm& part : parts) {
        members = split_and_check(
            parent, members, [](int r) { return std::pair(r / 35, r % 5); }, part);
        parent = part.handle;
    }
}

TEST(Regular, MachinesOfAPartKeepItsOrder) {
    Comm machine;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine.handle);
    const Members neighbours = Group(machine.handle).members();
    for (const Rule& rule : {rules[5], rules[6], rules[9]}) {
        Comm part, shared;
        Members members = split_and_check(MPI_COMM_WORLD, sequence(size), rule, part);
        if (members.empty()) continue;
        MPI_Comm_split_type(part.handle, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &shared.handle);
        std::erase_if(members, [&](int each) { return place_in(neighbours, each) == MPI_UNDEFINED; });
        expect_members(shared.handle, members);
    }
}

TEST(Regular, AProcessSetSpansMachinesThoughOneRankAbstains) {
    Comm part;
    MPI_Comm_split_type(MPI_COMM_WORLD, rank == 0 ? MPI_UNDEFINED : MPI_COMM_TYPE_RESOURCE_GUIDED, 0,
                        Info("mpi_pset_name", "mpi://WORLD").handle, &part.handle);
    expect_members(part.handle, sequence(size - 1, 1));
}

}  // namespace
}  // namespace test
