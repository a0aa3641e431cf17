#include "p2p/payload.hpp"

namespace test {
namespace {

TEST(Partitioned, TheEndsMayCutTheDataDifferently) {
    for (const int unit : {1, 5000}) {
        std::vector<int> out(12 * unit);
        std::vector<int> in(out.size());
        MPI_Request requests[2];
        MPI_Psend_init(out.data(), 6, 2 * unit, MPI_INT, next_rank(), 1, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[0]);
        MPI_Precv_init(in.data(), 4, 3 * unit, MPI_INT, previous_rank(), 1, MPI_COMM_WORLD, MPI_INFO_NULL,
                       &requests[1]);
        for (int round = 0; round < 3; ++round) {
            std::iota(out.begin(), out.end(), round);
            MPI_Startall(2, requests);
            MPI_Pready_range(4, 5, requests[0]);
            int arrived = 0;
            while (!arrived) MPI_Parrived(requests[1], 3, &arrived);
            EXPECT_EQ(in.back(), out.back());
            MPI_Parrived(requests[1], 2, &arrived);
            EXPECT_FALSE(arrived);
            MPI_Barrier(MPI_COMM_WORLD);

            int some[] = {3, 0, 2};
            MPI_Pready_list(3, some, requests[0]);
            MPI_Pready(1, requests[0]);
            MPI_Status statuses[2];
            MPI_Waitall(2, requests, statuses);
            EXPECT_TRUE(in == out);
            EXPECT_TRUE(statuses[1].MPI_SOURCE == previous_rank() && byte_count(statuses[1]) == 48 * unit);
        }
        for (MPI_Request& request : requests) MPI_Request_free(&request);
    }
}

TEST(Partitioned, AnEmptyPartitionArrivesOnlyAfterItIsReady) {
    MPI_Request requests[2];
    MPI_Psend_init(nullptr, 2, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(nullptr, 2, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready(0, requests[0]);
    int arrived = 1;
    MPI_Parrived(requests[1], 1, &arrived);
    EXPECT_FALSE(arrived);
    MPI_Pready(1, requests[0]);
    while (!arrived) MPI_Parrived(requests[1], 1, &arrived);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (MPI_Request& request : requests) MPI_Request_free(&request);
}

TEST(Partitioned, MatchInTheOrderOfTheirMakingAndCheckTheirUse) {
    const ReturnErrors errors;
    const int out[2] = {10, 11};
    int in[2] = {};
    MPI_Request requests[4];
    for (int i = 0; i < 2; ++i) {
        MPI_Psend_init_c(&out[i], 1, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, &requests[i]);
        MPI_Precv_init_c(&in[i], 1, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, &requests[2 + i]);
    }
    EXPECT_ERROR(MPI_Pready(0, requests[0]), MPI_ERR_REQUEST);
    MPI_Startall(4, requests);
    MPI_Pready(0, requests[1]);
    EXPECT_ERROR(MPI_Pready(0, requests[1]), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Pready(1, requests[0]), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Pready(0, requests[2]), MPI_ERR_REQUEST);
    MPI_Pready(0, requests[0]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    EXPECT_TRUE(in[0] == 10 && in[1] == 11);
    for (MPI_Request& request : requests) MPI_Request_free(&request);
}

}  // namespace
}  // namespace test
