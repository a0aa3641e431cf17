// Revoking while all ranks live.
#include "survival/operations.hpp"

namespace test {
namespace {

void await_revocation(MPI_Comm comm) {
    while (!is_revoked(comm)) usleep(100);
}

void revoke_pending(const std::vector<Operation>& operations, int absentee) {
    const Trial comm;
    std::list<Attempt> attempts;
    add_attempts(attempts, comm, operations);
    if (rank == absentee) {
        meet(comm);
        usleep(10'000);
        for (const Attempt& each : attempts) EXPECT_EQ(MPIX_Comm_revoke(each.comm()), MPI_SUCCESS);
    } else {
        interrupt(attempts, MPIX_ERR_REVOKED, [&] { meet(comm); });
    }
    for (Attempt& each : attempts) {
        await_revocation(each.comm());
        each.fail_with(MPIX_ERR_REVOKED);
    }
    EXPECT_FALSE(is_revoked(comm));
    expect_members(comm, sequence(size));
}

TEST(Revocation, EndsEveryCollective) {
    for (const int count : {1, 20'000}) revoke_pending(Operations(size / 2).collectives(count), size / 2);
}

TEST(Revocation, EndsEveryTransfer) {
    for (const int count : {1, long_count}) revoke_pending(Operations(size - 1).transfers(count), size - 1);
}

TEST(Revocation, AtAnyMomentSpoilsNoResult) {
    const Trial parent;
    Random random(1);
    std::vector<int> sums(long_count);
    for (int round = 0; round < 12; ++round) {
        Comm comm;
        MPI_Comm_dup(parent, &comm.handle);
        const int count = round % 2 == 0 ? long_count : 1, delay = random.between(0, 2000);
        const std::jthread revoker([&] {
            if (rank == round % size) usleep(delay), MPIX_Comm_revoke(comm.handle);
        });
        for (int step = round * 1000;; ++step) {
            const std::vector<int> own(count, step + rank);
            const int code = MPI_Allreduce(own.data(), sums.data(), count, MPI_INT, MPI_SUM, comm.handle);
            if (class_of(code) == MPIX_ERR_REVOKED) break;
            ASSERT_EQ(std::count(sums.begin(), sums.begin() + count, size * step + size * (size - 1) / 2), count);
        }
    }
}

TEST(Revocation, FailsTransfersWithNobody) {
    const Trial comm;
    Operations operations(MPI_PROC_NULL);
    std::list<Attempt> attempts;
    add_attempts(attempts, comm, operations.transfers(1));
    meet(comm);
    for (Attempt& each : attempts) {
        MPIX_Comm_revoke(each.comm());
        each.fail_with(MPIX_ERR_REVOKED);
    }
}

TEST(Revocation, FailsEveryConstructor) {
    const Trial comm;
    for (const Constructor& each : constructors()) {
        Comm ring, made;
        make_ring(comm, ring);
        meet(comm);
        if (rank == 0) MPIX_Comm_revoke(ring.handle);
        EXPECT_ERROR(each.call(ring.handle, &made.handle), MPIX_ERR_REVOKED) << each.name;
        EXPECT_EQ(made.handle, MPI_COMM_NULL);
    }
}

TEST(Revocation, EndsTheRevokersOwnOperations) {
    const Trial comm;
    const std::vector<int> data(long_count);
    int received = 0;
    MPI_Request requests[3];
    MPI_Isend(data.data(), long_count, MPI_INT, next_rank(), 0, comm, &requests[0]);
    MPI_Issend(data.data(), 1, MPI_INT, rank, 0, comm, &requests[1]);
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, &requests[2]);
    MPIX_Comm_revoke(comm);
    EXPECT_TRUE(is_revoked(comm));
    for (MPI_Request& each : requests) EXPECT_EQ(wait_for(each), MPIX_ERR_REVOKED);
}

TEST(Revocation, HidesMessagesThatHaveArrivedButNotThoseThatAreMatched) {
    const Trial comm;
    const std::vector<int> data = sequence(long_count);
    std::vector<int> received(long_count);
    MPI_Request send;
    MPI_Message message;
    MPI_Isend(data.data(), long_count, MPI_INT, next_rank(), 0, comm, &send);
    MPI_Send(&rank, 1, MPI_INT, next_rank(), 1, comm);
    MPI_Mprobe(previous_rank(), 0, comm, &message, MPI_STATUS_IGNORE);
    MPI_Probe(previous_rank(), 1, comm, MPI_STATUS_IGNORE);
    meet(comm);
    MPIX_Comm_revoke(comm);
    EXPECT_ERROR(MPI_Recv(received.data(), 1, MPI_INT, previous_rank(), 1, comm, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    EXPECT_EQ(MPI_Mrecv(received.data(), long_count, MPI_INT, &message, MPI_STATUS_IGNORE), MPI_SUCCESS);
    EXPECT_EQ(received, data);
    const int error = wait_for(send);
    EXPECT_TRUE(error == MPI_SUCCESS || error == MPIX_ERR_REVOKED);
}

TEST(Revocation, PassesMembersThatHaveFreedTheCommunicator) {
    NEEDS_RANKS(3);
    const Trial others;
    for (int waiter = 1; waiter < size; ++waiter) {
        Trial comm;
        const std::vector<int> data(long_count);
        MPI_Request send = MPI_REQUEST_NULL;
        if (rank == 0) MPI_Isend(data.data(), long_count, MPI_INT, waiter % (size - 1) + 1, 0, comm, &send);
        meet(others);
        if (rank != 0 && rank != waiter) MPI_Comm_free(&comm.handle);
        meet(others);
        if (rank == waiter) await_revocation(comm);
        if (rank != 0) continue;
        MPIX_Comm_revoke(comm);
        EXPECT_EQ(wait_for(send), MPIX_ERR_REVOKED);
    }
}

TEST(Revocation, OutlivesTheRevokersHandleAndMayOvertakeTheMaking) {
    const Trial parent;
    for (int round = 0; round < 20; ++round) {
        Comm comm;
        ASSERT_EQ(MPI_Comm_dup(parent, &comm.handle), MPI_SUCCESS);
        if (rank == round % size)
            MPIX_Comm_revoke(comm.handle);
        else
            EXPECT_ERROR(MPI_Barrier(comm.handle), MPIX_ERR_REVOKED);
    }
}

TEST(Revocation, ReachesBothGroupsOfAnIntercommunicatorAndNoOtherCommunicator) {
    NEEDS_RANKS(2);
    const Trial comm;
    const Sides sides(comm);
    Comm made;
    meet(comm);
    if (rank == size - 1) MPIX_Comm_revoke(sides.both.handle);
    EXPECT_ERROR(MPI_Intercomm_merge(sides.both.handle, 0, &made.handle), MPIX_ERR_REVOKED);
    EXPECT_ERROR(MPI_Barrier(sides.both.handle), MPIX_ERR_REVOKED);
    EXPECT_ERROR(MPI_Comm_split(sides.both.handle, 0, 0, &made.handle), MPIX_ERR_REVOKED);
    expect_members(sides.own.handle, sides.local);
    EXPECT_EQ(MPIX_Comm_shrink(sides.both.handle, &made.handle), MPI_SUCCESS);
    expect_sides(made.handle, sides.local, sides.remote);
}

TEST(Revocation, LeavesLocalCallsAndDisconnectingAlone) {
    Trial comm;
    MPIX_Comm_revoke(comm);
    EXPECT_EQ(MPIX_Comm_revoke(comm), MPI_SUCCESS);
    EXPECT_EQ(Group(comm.handle).members(), sequence(size));
    EXPECT_EQ(MPI_Comm_set_name(comm, "grid"), MPI_SUCCESS);
    EXPECT_NE(text_of(MPI_Barrier(comm)).find("grid is revoked"), std::string::npos);
    EXPECT_EQ(MPI_Comm_disconnect(&comm.handle), MPI_SUCCESS);
}

}  // namespace
}  // namespace test
