// A death ends the operations that need the dead rank, and leaves the others alone.
#include "survival/operations.hpp"

namespace test {
namespace {

void lose_amid(const std::vector<Operation>& short_ones, const std::vector<Operation>& long_ones) {
    const Trial comm;
    std::list<Attempt> attempts;
    add_attempts(attempts, comm, short_ones);
    add_attempts(attempts, comm, long_ones);
    if (rank == victim()) lose(comm);
    interrupt(attempts, MPIX_ERR_PROC_FAILED, [&] { lose(comm); });
    for (Attempt& each : attempts) each.fail_with(MPIX_ERR_PROC_FAILED);
    expect_shrinks_to(comm, survivors());
}

TEST(DISABLED_Death, EndsEveryCollective) {
    Operations operations(victim());
    lose_amid(operations.collectives(1), operations.collectives(20'000));
}

TEST(DISABLED_Death, EndsEveryTransferWithTheDead) {
    Operations operations(victim());
    lose_amid(operations.transfers(1), operations.transfers(long_count));
}

TEST(DISABLED_Death, EndsEveryConstructor) {
    const Trial comm;
    const std::vector<Constructor> all = constructors();
    std::vector<Comm> rings(all.size());
    for (Comm& each : rings) make_ring(comm, each);
    doom(comm);
    std::vector<std::jthread> threads;
    for (std::size_t each = 0; each < all.size(); ++each) {
        threads.emplace_back([&, each] {
            for (int attempt = 0; attempt < 2; ++attempt) {
                MPI_Comm made;
                EXPECT_ERROR(all[each].call(rings[each].handle, &made), MPIX_ERR_PROC_FAILED) << all[each].name;
                EXPECT_EQ(made, MPI_COMM_NULL);
            }
        });
    }
}

TEST(DISABLED_Death, EndsTheJoiningOfTwoGroups) {
    const Trial comm;
    const Sides sides(comm);
    const Group local(sides.local), remote(sides.remote);
    doom(comm);
    MPI_Comm made;
    for (int attempt = 0; attempt < 2; ++attempt) {
        EXPECT_ERROR(MPI_Intercomm_create(sides.own.handle, 0, comm, 1 - rank % 2, 0, &made), MPIX_ERR_PROC_FAILED);
        EXPECT_ERROR(MPI_Intercomm_create_from_groups(local.handle, 0, remote.handle, 0, "sides", MPI_INFO_NULL,
                                                      MPI_ERRORS_RETURN, &made),
                     MPIX_ERR_PROC_FAILED);
        EXPECT_ERROR(
            MPI_Comm_create_from_group(Group(comm.handle).handle, "all", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made),
            MPIX_ERR_PROC_FAILED);
    }
}

TEST(DISABLED_Death, LetsSurvivorsMakeCommunicatorsOfTheirOwn) {
    const Trial comm;
    const Group group(survivors());
    doom(comm);
    for (int attempt = 0; attempt < 2; ++attempt) {
        Comm first, second;
        EXPECT_EQ(MPI_Comm_create_group(comm, group.handle, 0, &first.handle), MPI_SUCCESS);
        expect_members(first.handle, survivors());
        MPI_Comm_create_from_group(group.handle, "left", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &second.handle);
        expect_members(second.handle, survivors());
        meet(comm);
    }
}

TEST(DISABLED_Death, LeavesTransfersAmongSurvivorsAlone) {
    const Trial comm;
    if (rank == victim()) lose(comm);
    const Members ring = survivors();
    const int place = place_in(ring, rank), next = ring[(place + 1) % ring.size()],
              previous = ring[(place + ring.size() - 1) % ring.size()];
    const std::vector<int> data = sequence(long_count, rank), expected = sequence(long_count, previous);
    std::vector<std::vector<int>> received(4, std::vector<int>(long_count));
    MPI_Request requests[6];
    MPI_Irecv(received[0].data(), long_count, MPI_INT, previous, 0, comm, &requests[0]);
    MPI_Issend(data.data(), long_count, MPI_INT, next, 1, comm, &requests[1]);
    MPI_Psend_init(data.data(), 2, long_count / 2, MPI_INT, next, 2, comm, MPI_INFO_NULL, &requests[2]);
    MPI_Precv_init(received[2].data(), 2, long_count / 2, MPI_INT, previous, 2, comm, MPI_INFO_NULL, &requests[3]);
    MPI_Startall(2, &requests[2]);
    MPI_Pready(0, requests[2]);
    lose(comm);
    MPI_Pready(1, requests[2]);
    MPI_Isend(data.data(), long_count, MPI_INT, next, 0, comm, &requests[4]);
    MPI_Irecv(received[1].data(), long_count, MPI_INT, previous, 1, comm, &requests[5]);
    EXPECT_EQ(MPI_Waitall(6, requests, MPI_STATUSES_IGNORE), MPI_SUCCESS);
    EXPECT_EQ(MPI_Sendrecv(data.data(), long_count, MPI_INT, next, 3, received[3].data(), long_count, MPI_INT, previous,
                           3, comm, MPI_STATUS_IGNORE),
              MPI_SUCCESS);
    for (const std::vector<int>& each : received) EXPECT_EQ(each, expected);
    for (const int each : {2, 3}) MPI_Request_free(&requests[each]);

    // The half of an exchange that can be done is done.
    int value = -1;
    EXPECT_ERROR(MPI_Sendrecv(&rank, 1, MPI_INT, next, 4, &value, 1, MPI_INT, victim(), 4, comm, MPI_STATUS_IGNORE),
                 MPIX_ERR_PROC_FAILED);
    EXPECT_ERROR(MPI_Sendrecv(&rank, 1, MPI_INT, victim(), 4, &value, 1, MPI_INT, previous, 4, comm, MPI_STATUS_IGNORE),
                 MPIX_ERR_PROC_FAILED);
    EXPECT_EQ(value, previous);
}

TEST(DISABLED_Death, OfASenderFailsTheReceiveOfItsMatchedMessageUnlessAllOfItIsThere) {
    const Trial comm;
    std::vector<int> data(long_count, rank);
    if (rank == victim()) {
        MPI_Request request;
        for (const int each : survivors()) {
            MPI_Send(data.data(), 1, MPI_INT, each, 0, comm);
            MPI_Isend(data.data(), long_count, MPI_INT, each, 0, comm, &request);
        }
        lose(comm);
    }
    MPI_Message messages[2];
    for (MPI_Message& each : messages) MPI_Mprobe(victim(), 0, comm, &each, MPI_STATUS_IGNORE);
    lose(comm);
    EXPECT_EQ(MPI_Mrecv(data.data(), 1, MPI_INT, &messages[0], MPI_STATUS_IGNORE), MPI_SUCCESS);
    EXPECT_EQ(data[0], victim());
    EXPECT_ERROR(MPI_Mrecv(data.data(), long_count, MPI_INT, &messages[1], MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    EXPECT_EQ(messages[1], MPI_MESSAGE_NULL);
}

TEST(DISABLED_Death, OfASenderIsNoArrivalOfAPartition) {
    const Trial comm;
    int data[2] = {rank, rank}, flag = 0, code = MPI_SUCCESS;
    MPI_Request request;
    if (rank == victim()) {
        for (const int each : survivors()) {
            MPI_Psend_init(data, 2, 1, MPI_INT, each, 0, comm, MPI_INFO_NULL, &request);
            MPI_Start(&request);
            MPI_Pready(0, request);
        }
        doom(comm);
    }
    MPI_Precv_init(data, 2, 1, MPI_INT, victim(), 0, comm, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    while (!flag) EXPECT_EQ(MPI_Parrived(request, 0, &flag), MPI_SUCCESS);
    doom(comm);
    while ((code = MPI_Parrived(request, 1, &flag)) == MPI_SUCCESS) EXPECT_FALSE(flag);
    EXPECT_ERROR(code, MPIX_ERR_PROC_FAILED);
    EXPECT_EQ(MPI_Parrived(request, 0, &flag), MPI_SUCCESS);
    EXPECT_EQ(std::pair(flag, data[0]), std::pair(1, victim()));
    EXPECT_EQ(wait_for(request), MPIX_ERR_PROC_FAILED);
    MPI_Request_free(&request);
}

TEST(DISABLED_Death, OfAReceiverFreesTheBufferOfItsMessages) {
    const Trial comm;
    const std::vector<int> data(long_count);
    std::vector<char> space(sizeof(int) * long_count + MPI_BSEND_OVERHEAD);
    MPI_Buffer_attach(space.data(), static_cast<int>(space.size()));
    EXPECT_EQ(MPI_Bsend(data.data(), long_count, MPI_INT, victim(), 0, comm), MPI_SUCCESS);
    MPI_Request forgotten;
    MPI_Issend(&rank, 1, MPI_INT, victim(), 0, comm, &forgotten);
    MPI_Request_free(&forgotten);
    doom(comm);
    void* address = nullptr;
    int bytes = 0;
    EXPECT_EQ(MPI_Buffer_detach(&address, &bytes), MPI_SUCCESS);
    EXPECT_EQ(address, space.data());
}

}  // namespace
}  // namespace test
