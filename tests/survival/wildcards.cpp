// A receive from any source while a death is not acknowledged.
#include "survival/trial.hpp"

namespace test {
namespace {

constexpr int pending = MPIX_ERR_PROC_FAILED_PENDING;

// The first request is null, and the second is the interrupted receive.
void expect_interrupted_in_every_call(MPI_Request receive) {
    MPI_Request requests[] = {MPI_REQUEST_NULL, receive};
    MPI_Status statuses[2];
    int flag = 0, index = 0, count = 0, indices[2];
    const auto fresh = [&] {
        flag = index = count = indices[0] = statuses[0].MPI_ERROR = statuses[1].MPI_ERROR = -1;
        return requests;
    };
    EXPECT_ERROR(MPI_Wait(fresh() + 1, statuses), pending);
    EXPECT_ERROR(MPI_Test(fresh() + 1, &flag, statuses), pending);
    EXPECT_EQ(flag, 0);
    EXPECT_ERROR(MPI_Request_get_status(fresh()[1], &flag, statuses), pending);
    EXPECT_EQ(flag, 0);

    EXPECT_ERROR(MPI_Waitany(2, fresh(), &index, statuses), pending);
    EXPECT_EQ(index, 1);
    EXPECT_ERROR(MPI_Testany(2, fresh(), &index, &flag, statuses), pending);
    EXPECT_EQ(std::pair(index, flag), std::pair(1, 0));
    EXPECT_ERROR(MPI_Request_get_status_any(2, fresh(), &index, &flag, statuses), pending);
    EXPECT_EQ(std::pair(index, flag), std::pair(1, 0));

    const auto errors = [&] { return std::pair(statuses[0].MPI_ERROR, class_of(statuses[1].MPI_ERROR)); };
    EXPECT_ERROR(MPI_Waitall(2, fresh(), statuses), MPI_ERR_IN_STATUS);
    EXPECT_EQ(errors(), std::pair(MPI_SUCCESS, pending));
    EXPECT_ERROR(MPI_Testall(2, fresh(), &flag, statuses), MPI_ERR_IN_STATUS);
    EXPECT_EQ(errors(), std::pair(MPI_SUCCESS, pending));
    EXPECT_EQ(flag, 0);
    EXPECT_ERROR(MPI_Request_get_status_all(2, fresh(), &flag, statuses), MPI_ERR_IN_STATUS);
    EXPECT_EQ(errors(), std::pair(MPI_SUCCESS, pending));
    EXPECT_EQ(flag, 0);

    const auto some = [&] { return std::tuple(count, indices[0], class_of(statuses[0].MPI_ERROR)); };
    for (const auto call : {MPI_Waitsome, MPI_Testsome}) {
        EXPECT_ERROR(call(2, fresh(), &count, indices, statuses), MPI_ERR_IN_STATUS);
        EXPECT_EQ(some(), std::tuple(1, 1, pending));
    }
    EXPECT_ERROR(MPI_Request_get_status_some(2, fresh(), &count, indices, statuses), MPI_ERR_IN_STATUS);
    EXPECT_EQ(some(), std::tuple(1, 1, pending));
    EXPECT_EQ(requests[1], receive);
}

int neighbour(int step) {
    const Members ring = survivors();
    return ring[(place_in(ring, rank) + ring.size() + step) % ring.size()];
}

TEST(DISABLED_Death, InterruptsWildcardRequestsWhichMatchLater) {
    const Trial comm;
    int values[4] = {-1, -1, -1, -1};
    MPI_Request requests[4];
    MPI_Irecv(&values[0], 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &requests[0]);
    MPI_Recv_init(&values[1], 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, &requests[1]);
    MPI_Start(&requests[1]);
    MPI_Isendrecv(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, &values[2], 1, MPI_INT, MPI_ANY_SOURCE, 2, comm, &requests[2]);
    doom(comm);
    for (int each = 0; each < 3; ++each) expect_interrupted_in_every_call(requests[each]);
    EXPECT_EQ(MPI_Irecv(&values[3], 1, MPI_INT, MPI_ANY_SOURCE, 3, comm, &requests[3]), MPI_SUCCESS);
    expect_interrupted_in_every_call(requests[3]);

    EXPECT_EQ(acknowledge(comm), 1);
    int count = -1, indices[4];
    EXPECT_EQ(MPI_Testsome(4, requests, &count, indices, MPI_STATUSES_IGNORE), MPI_SUCCESS);
    EXPECT_EQ(count, 0);
    meet(comm);
    for (int tag = 0; tag < 4; ++tag) MPI_Send(&rank, 1, MPI_INT, neighbour(1), tag, comm);
    MPI_Status statuses[4];
    EXPECT_EQ(MPI_Waitall(4, requests, statuses), MPI_SUCCESS);
    for (int each = 0; each < 4; ++each)
        EXPECT_EQ(std::pair(values[each], statuses[each].MPI_SOURCE), std::pair(neighbour(-1), neighbour(-1)));

    MPI_Start(&requests[1]);
    doom(comm, survivors().back());
    expect_interrupted_in_every_call(requests[1]);
    meet(comm);
    MPIX_Comm_revoke(comm);
    EXPECT_EQ(wait_for(requests[1]), MPIX_ERR_REVOKED);
    MPI_Request_free(&requests[1]);
}

TEST(DISABLED_Death, LetsInterruptedRequestsMatchOrBeCancelled) {
    const Trial comm;
    const std::vector<int> data = sequence(long_count);
    std::vector<int> received(long_count);
    MPI_Request matched, cancelled;
    MPI_Irecv(received.data(), long_count, MPI_INT, MPI_ANY_SOURCE, 0, comm, &matched);
    MPI_Irecv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 1, comm, &cancelled);
    doom(comm);
    EXPECT_EQ(wait_for(matched), pending);
    meet(comm);
    EXPECT_EQ(MPI_Ssend(data.data(), long_count, MPI_INT, neighbour(1), 0, comm), MPI_SUCCESS);
    meet(comm);
    EXPECT_EQ(wait_for(matched), MPI_SUCCESS);
    EXPECT_EQ(received, data);

    MPI_Status status;
    int flag = 0;
    MPI_Cancel(&cancelled);
    EXPECT_EQ(MPI_Wait(&cancelled, &status), MPI_SUCCESS);
    MPI_Test_cancelled(&status, &flag);
    EXPECT_TRUE(flag);
}

TEST(DISABLED_Death, FailsBlockingWildcardsThatFindNoMessage) {
    const Trial comm;
    doom(comm);
    int value = -1, flag = 0;
    MPI_Message message;
    MPI_Status* const ignore = MPI_STATUS_IGNORE;
    const auto receive = [&] { return MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, ignore); };
    EXPECT_ERROR(receive(), MPIX_ERR_PROC_FAILED);
    EXPECT_ERROR(receive(), MPIX_ERR_PROC_FAILED);
    EXPECT_ERROR(MPI_Probe(MPI_ANY_SOURCE, 0, comm, ignore), MPIX_ERR_PROC_FAILED);
    EXPECT_ERROR(MPI_Iprobe(MPI_ANY_SOURCE, 0, comm, &flag, ignore), MPIX_ERR_PROC_FAILED);
    EXPECT_ERROR(MPI_Mprobe(MPI_ANY_SOURCE, 0, comm, &message, ignore), MPIX_ERR_PROC_FAILED);
    EXPECT_ERROR(MPI_Sendrecv_replace(&value, 1, MPI_INT, neighbour(1), 1, MPI_ANY_SOURCE, 0, comm, ignore),
                 MPIX_ERR_PROC_FAILED);
    meet(comm);

    // None of those is left to take these messages.
    MPI_Send(&rank, 1, MPI_INT, neighbour(1), 0, comm);
    MPI_Probe(neighbour(-1), 0, comm, ignore);
    EXPECT_EQ(receive(), MPI_SUCCESS);
    EXPECT_EQ(value, neighbour(-1));
    acknowledge(comm);
    meet(comm);
    EXPECT_EQ(MPI_Sendrecv_replace(&value, 1, MPI_INT, neighbour(1), 0, MPI_ANY_SOURCE, 0, comm, ignore), MPI_SUCCESS);
    EXPECT_EQ(value, neighbour(-2));
}

TEST(DISABLED_Death, EndsARingOfLongExchangesWithAnySource) {
    const Trial comm;
    lose(comm);
    std::vector<int> data(long_count);
    EXPECT_ERROR(MPI_Sendrecv_replace(data.data(), long_count, MPI_INT, neighbour(1), 0, MPI_ANY_SOURCE, 1, comm,
                                      MPI_STATUS_IGNORE),
                 MPIX_ERR_PROC_FAILED);
}

void expect_ended_early(MPI_Comm comm, int (*complete_all)(int, MPI_Request*, MPI_Status*)) {
    int values[3];
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Irecv(&values[0], 1, MPI_INT, neighbour(-1), 0, comm, &requests[0]);
    MPI_Irecv(&values[1], 1, MPI_INT, rank, 1, comm, &requests[1]);
    MPI_Irecv(&values[2], 1, MPI_INT, victim(), 0, comm, &requests[2]);
    MPI_Isend(&rank, 1, MPI_INT, rank, 1, comm, &requests[3]);
    EXPECT_ERROR(complete_all(4, requests, statuses), MPI_ERR_IN_STATUS);
    const int errors[] = {MPI_ERR_PENDING, MPI_SUCCESS, MPIX_ERR_PROC_FAILED, MPI_SUCCESS};
    for (int each = 0; each < 4; ++each) {
        EXPECT_ERROR(statuses[each].MPI_ERROR, errors[each]) << each;
        EXPECT_EQ(requests[each] == MPI_REQUEST_NULL, each > 0);
    }
    EXPECT_EQ(statuses[2].MPI_SOURCE, victim());
    meet(comm);
    MPI_Send(&rank, 1, MPI_INT, neighbour(1), 0, comm);
    EXPECT_EQ(wait_for(requests[0]), MPI_SUCCESS);
    EXPECT_EQ(values[0], neighbour(-1));
}

TEST(DISABLED_Death, EndsAWaitForAllThatALiveRankMightNeverEnd) {
    const Trial comm;
    doom(comm);
    expect_ended_early(comm, MPI_Waitall);
    expect_ended_early(comm, [](int count, MPI_Request* requests, MPI_Status* statuses) {
        int flag = 1;
        const int code = MPI_Testall(count, requests, &flag, statuses);
        EXPECT_EQ(flag, 0);
        return code;
    });
}

}  // namespace
}  // namespace test
