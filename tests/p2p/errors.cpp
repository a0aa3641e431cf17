#include "p2p/payload.hpp"

namespace test {
namespace {

TEST(PointToPointErrors, ATruncatedMessageStopsAtTheBuffer) {
    const ReturnErrors errors;
    for (const bool receive_first : {true, false})
        for (const int length : {32, 5000, 100000}) {
            const int room = length / 4;
            const Bytes out = payload(length, 0);
            Bytes in(length, 0xee);
            MPI_Request send;
            MPI_Request receive;
            if (receive_first) MPI_Irecv(in.data(), room, MPI_BYTE, previous_rank(), 7, MPI_COMM_WORLD, &receive);
            MPI_Isend(out.data(), length, MPI_BYTE, next_rank(), 7, MPI_COMM_WORLD, &send);
            if (!receive_first) MPI_Probe(previous_rank(), 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            MPI_Status status;
            const int code = receive_first
                                 ? MPI_Wait(&receive, &status)
                                 : MPI_Recv(in.data(), room, MPI_BYTE, previous_rank(), 7, MPI_COMM_WORLD, &status);
            EXPECT_ERROR(code, MPI_ERR_TRUNCATE);
            const std::string sizes = std::to_string(length) + " bytes, but the buffer holds " + std::to_string(room);
            EXPECT_NE(text_of(code).find(sizes), std::string::npos) << text_of(code);
            EXPECT_EQ(status.MPI_SOURCE, previous_rank());
            EXPECT_EQ(MPI_Wait(&send, MPI_STATUS_IGNORE), MPI_SUCCESS);
            Bytes expected = payload(room, 0);
            expected.resize(length, 0xee);
            EXPECT_TRUE(in == expected);
        }
}

// Only the duplicate returns its errors, so they must reach its handler.
TEST(PointToPointErrors, AreReportedInTheStatuses) {
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    const int out[2] = {1, 2};
    int in[3] = {};
    MPI_Request requests[3];
    MPI_Status statuses[3];
    for (int i = 0; i < 3; ++i) MPI_Irecv(&in[i], 1, MPI_INT, 0, i, comm, &requests[i]);
    for (int i = 0; i < 3; ++i) MPI_Send(out, i == 1 ? 2 : 1, MPI_INT, 0, i, comm);
    EXPECT_ERROR(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS);
    for (int i = 0; i < 3; ++i) {
        EXPECT_ERROR(statuses[i].MPI_ERROR, i == 1 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        EXPECT_EQ(requests[i], MPI_REQUEST_NULL);
    }
    MPI_Comm_free(&comm);
}

TEST(PointToPointErrors, AnEmptyMessageNeedsNoDatatype) {
    MPI_Status status;
    MPI_Sendrecv(nullptr, 0, MPI_DATATYPE_NULL, next_rank(), 5, nullptr, 0, MPI_DATATYPE_NULL, previous_rank(), 5,
                 MPI_COMM_WORLD, &status);
    EXPECT_TRUE(status.MPI_SOURCE == previous_rank() && byte_count(status) == 0);
}

TEST(PointToPointErrors, BadArgumentsHaveTheirClasses) {
    const ReturnErrors errors;
    int value = 0;
    MPI_Comm world = MPI_COMM_WORLD;
    EXPECT_ERROR(MPI_Send(&value, -1, MPI_INT, 0, 0, world), MPI_ERR_COUNT);
    EXPECT_ERROR(MPI_Send(nullptr, 1, MPI_INT, 0, 0, world), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Send(&value, 1, MPI_DATATYPE_NULL, 0, 0, world), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Send(&value, 1, MPI_INT, size, 0, world), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Send(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, world), MPI_ERR_RANK);
    EXPECT_ERROR(MPI_Send(&value, 1, MPI_INT, 0, MPI_ANY_TAG, world), MPI_ERR_TAG);
    EXPECT_ERROR(MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_NULL), MPI_ERR_COMM);
    EXPECT_ERROR(MPI_Recv(&value, 1, MPI_INT, 0, -7, world, MPI_STATUS_IGNORE), MPI_ERR_TAG);
    EXPECT_ERROR(MPI_Irecv(&value, 1, MPI_INT, 0, 0, world, nullptr), MPI_ERR_ARG);

    MPI_Request request = MPI_REQUEST_NULL;
    EXPECT_ERROR(MPI_Request_free(&request), MPI_ERR_REQUEST);
    MPI_Irecv(&value, 1, MPI_INT, rank, 0, world, &request);
    EXPECT_ERROR(MPI_Start(&request), MPI_ERR_REQUEST);
    MPI_Request stale = request;
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_ERROR(MPI_Wait(&stale, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
}

}  // namespace
}  // namespace test
