#include "comm/members.hpp"

namespace test {
namespace {

// The world, cut at random into two sides that an intercommunicator joins.
struct Sides {
    explicit Sides(Random& random) {
        Members all = sequence(size);
        if (!random.one_in(3)) std::shuffle(all.begin(), all.end(), random.engine());
        const auto cut = all.begin() + random.between(1, size - 1);
        sides[0].assign(all.begin(), cut);
        sides[1].assign(cut, all.end());
        own = place_in(sides[0], rank) == MPI_UNDEFINED;
        const int leaders[] = {random.between(0, sides[0].size() - 1), random.between(0, sides[1].size() - 1)};

        Comm side;
        MPI_Comm_create(MPI_COMM_WORLD, Group(local()).handle, &side.handle);
        const bool leads = local()[leaders[own]] == rank;  // the peer's arguments count only there
        MPI_Intercomm_create(side.handle, leaders[own], leads ? MPI_COMM_WORLD : MPI_COMM_NULL,
                             leads ? remote()[leaders[1 - own]] : -77, 5, &inter.handle);
    }

    const Members& local() const { return sides[own]; }
    const Members& remote() const { return sides[1 - own]; }

    Members sides[2];
    int own;
    Comm inter;
};

Members joined(Members first, const Members& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

TEST(Intercommunicator, IsCreatedAndDuplicated) {
    NEEDS_RANKS(2);
    Random random(6);
    for (int round = 0; round < 10; ++round) {
        const Sides sides(random);
        Comm copy, late_copy;
        MPI_Request request;
        MPI_Comm_idup(sides.inter.handle, &late_copy.handle, &request);
        MPI_Comm_dup(sides.inter.handle, &copy.handle);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (MPI_Comm comm : {sides.inter.handle, copy.handle, late_copy.handle})
            expect_sides(comm, sides.local(), sides.remote());
        EXPECT_EQ(compare(sides.inter.handle, copy.handle), MPI_CONGRUENT);
        EXPECT_EQ(compare(sides.inter.handle, MPI_COMM_WORLD), MPI_UNEQUAL);
    }
}

TEST(Intercommunicator, SplitsMatchTheModel) {
    NEEDS_RANKS(2);
    Random random(7);
    for (int round = 0; round < 20; ++round) {
        const Sides sides(random);
        const Split split(random);
        Comm part;
        split.apply(sides.inter.handle, part);
        expect_sides(part.handle, split.part_of(sides.local()), split.part_of(sides.remote()));
    }
}

TEST(Intercommunicator, CreateTakesAGroupOfEachSide) {
    NEEDS_RANKS(2);
    Random random(8);
    for (int round = 0; round < 20; ++round) {
        const Sides sides(random);
        Members local = random_members(random), remote = local;
        std::erase_if(local, [&](int each) { return place_in(sides.local(), each) == MPI_UNDEFINED; });
        std::erase_if(remote, [&](int each) { return place_in(sides.remote(), each) == MPI_UNDEFINED; });
        Comm part;
        MPI_Comm_create(sides.inter.handle, Group(local).handle, &part.handle);
        expect_sides(part.handle, local, remote);
    }
}

TEST(Intercommunicator, MergePutsTheHighSideLast) {
    NEEDS_RANKS(2);
    Random random(9);
    for (int high = 0; high < 2; ++high) {
        const Sides sides(random);
        Comm ordered, tied;
        MPI_Intercomm_merge(sides.inter.handle, sides.own == high ? 7 : 0, &ordered.handle);
        expect_members(ordered.handle, joined(sides.sides[1 - high], sides.sides[high]));

        MPI_Intercomm_merge(sides.inter.handle, high, &tied.handle);
        const int first = Group(tied.handle).members()[0] == sides.sides[1][0];
        expect_members(tied.handle, joined(sides.sides[first], sides.sides[1 - first]));
    }
}

TEST(Intercommunicator, RefusesOverlappingGroups) {
    const ReturnErrors returning;
    MPI_Comm result;
    EXPECT_ERROR(MPI_Intercomm_create(MPI_COMM_WORLD, size, MPI_COMM_WORLD, 0, 0, &result), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Intercomm_create(MPI_COMM_WORLD, 0, MPI_COMM_WORLD, size, 0, &result), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Intercomm_create(MPI_COMM_WORLD, 0, MPI_COMM_WORLD, size - 1, 0, &result), MPI_ERR_RANK);
}

}  // namespace
}  // namespace test
