// No rank leaves a call that makes a communicator before all have entered it.
#include <unistd.h>

#include <functional>

#include "comm/members.hpp"

namespace test {
namespace {

// Each rank tells the late one when it has left the call, and that one looks for such news before it enters.
void expect_waiting(const char* name, const std::function<void(MPI_Comm*)>& make) {
    for (const int late : {0, size - 1}) {
        int left_early = 0;
        MPI_Barrier(MPI_COMM_WORLD);
        for (int look = 0; rank == late && look < 10 && !left_early; ++look) {
            usleep(2000);
            MPI_Iprobe(MPI_ANY_SOURCE, 77, MPI_COMM_WORLD, &left_early, MPI_STATUS_IGNORE);
        }
        Comm made;
        make(&made.handle);
        if (rank != late) MPI_Send(nullptr, 0, MPI_INT, late, 77, MPI_COMM_WORLD);
        for (int other = 1; rank == late && other < size; ++other)
            MPI_Recv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 77, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        EXPECT_FALSE(left_early) << name;
    }
}

void duplicate_and_wait(MPI_Comm comm, MPI_Comm* made) {
    MPI_Request request;
    MPI_Comm_idup(comm, made, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TEST(Making, AnIntracommunicatorWaitsForAll) {
    NEEDS_RANKS(2);
    const MPI_Comm world = MPI_COMM_WORLD;
    const Group all(world), first(Members{0});
    const int zero = 0, one = 1;
    expect_waiting("dup", [&](MPI_Comm* made) { MPI_Comm_dup(world, made); });
    expect_waiting("idup", [&](MPI_Comm* made) { duplicate_and_wait(world, made); });
    expect_waiting("split", [&](MPI_Comm* made) { MPI_Comm_split(world, rank, 0, made); });
    expect_waiting("split_type",
                   [&](MPI_Comm* made) { MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, made); });
    expect_waiting("create", [&](MPI_Comm* made) { MPI_Comm_create(world, first.handle, made); });
    expect_waiting("create_group", [&](MPI_Comm* made) { MPI_Comm_create_group(world, all.handle, 0, made); });
    expect_waiting("from_group", [&](MPI_Comm* made) {
        MPI_Comm_create_from_group(all.handle, "", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, made);
    });
    expect_waiting("cart", [&](MPI_Comm* made) { MPI_Cart_create(world, 1, &one, &zero, 0, made); });
    expect_waiting("adjacent", [&](MPI_Comm* made) {
        MPI_Dist_graph_create_adjacent(world, 0, &zero, &zero, 0, &zero, &zero, MPI_INFO_NULL, 0, made);
    });
}

TEST(Making, FromTwoGroupsWaitsForAll) {
    NEEDS_RANKS(2);
    Comm side, between;
    MPI_Comm_split(MPI_COMM_WORLD, rank == 0, 0, &side.handle);
    const auto join = [&](MPI_Comm* made) { MPI_Intercomm_create(side.handle, 0, MPI_COMM_WORLD, rank == 0, 0, made); };
    join(&between.handle);
    expect_waiting("intercomm", join);
    expect_waiting("dup", [&](MPI_Comm* made) { MPI_Comm_dup(between.handle, made); });
    expect_waiting("idup", [&](MPI_Comm* made) { duplicate_and_wait(between.handle, made); });
    expect_waiting("merge", [&](MPI_Comm* made) { MPI_Intercomm_merge(between.handle, 0, made); });
}

}  // namespace
}  // namespace test
