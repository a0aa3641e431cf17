#include <functional>

#include "p2p/payload.hpp"

namespace test {
namespace {

using Sender = std::function<void(const void*, int)>;

// The receive is posted first, as ready sends need.
void pass_around_ring(const Sender& send) {
    for (const int length : message_sizes) {
        Bytes in(length + 1, 0xee);
        MPI_Request request;
        MPI_Status status;
        MPI_Irecv_c(in.data(), length + 1, MPI_BYTE, previous_rank(), 5, MPI_COMM_WORLD, &request);
        MPI_Barrier(MPI_COMM_WORLD);
        send(payload(length, rank).data(), length);
        MPI_Wait(&request, &status);
        EXPECT_EQ(status.MPI_SOURCE, previous_rank());
        EXPECT_EQ(status.MPI_TAG, 5);
        EXPECT_EQ(byte_count(status), length);
        EXPECT_EQ(in.back(), 0xee);
        in.pop_back();
        EXPECT_TRUE(in == payload(length, previous_rank())) << length;
    }
}

template <class Call>
Sender blocking(Call call) {
    return [=](const void* data, int length) { call(data, length, MPI_BYTE, next_rank(), 5, MPI_COMM_WORLD); };
}

template <class Call>
Sender requested(Call call, bool persistent = false) {
    return [=](const void* data, int length) {
        MPI_Request request;
        call(data, length, MPI_BYTE, next_rank(), 5, MPI_COMM_WORLD, &request);
        if (persistent) MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (persistent) MPI_Request_free(&request);
        EXPECT_EQ(request, MPI_REQUEST_NULL);
    };
}

#define ALL_FORMS(blocking_name, nonblocking_name)                                         \
    {                                                                                      \
        blocking(blocking_name), blocking(blocking_name##_c), requested(nonblocking_name), \
            requested(nonblocking_name##_c), requested(blocking_name##_init, true),        \
            requested(blocking_name##_init_c, true)                                        \
    }

TEST(SendModes, Standard) {
    for (const Sender& send : ALL_FORMS(MPI_Send, MPI_Isend)) pass_around_ring(send);
}

TEST(SendModes, Synchronous) {
    for (const Sender& send : ALL_FORMS(MPI_Ssend, MPI_Issend)) pass_around_ring(send);
}

TEST(SendModes, Ready) {
    for (const Sender& send : ALL_FORMS(MPI_Rsend, MPI_Irsend)) pass_around_ring(send);
}

TEST(SendModes, Buffered) {
    Bytes space(1 << 20);
    MPI_Buffer_attach(space.data(), static_cast<int>(space.size()));
    for (const Sender& send : ALL_FORMS(MPI_Bsend, MPI_Ibsend)) pass_around_ring(send);
    void* address = nullptr;
    int length = 0;
    MPI_Buffer_detach(&address, &length);
    EXPECT_EQ(address, space.data());
    EXPECT_EQ(length, 1 << 20);
}

TEST(SendModes, SixteenKibibytesNeedNoReceive) {
    const int count = 100;
    const Bytes out = payload(16384, rank);
    for (int i = 0; i < count; ++i) MPI_Send(out.data(), 16384, MPI_BYTE, next_rank(), i, MPI_COMM_WORLD);
    const Bytes expected = payload(16384, previous_rank());
    for (int i = count - 1; i >= 0; --i) {
        Bytes in(16384);
        MPI_Recv_c(in.data(), 16384, MPI_BYTE, previous_rank(), i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        EXPECT_TRUE(in == expected);
    }
}

TEST(SendModes, SynchronousSendWaitsForItsReceive) {
    MPI_Request request;
    int done = 1;
    int value = -1;
    MPI_Issend(&rank, 1, MPI_INT, next_rank(), 0, MPI_COMM_WORLD, &request);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    EXPECT_FALSE(done);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Recv(&value, 1, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_EQ(value, previous_rank());
}

TEST(SendModes, SendReceive) {
    const int to = next_rank();
    const int from = previous_rank();
    for (const int n : message_sizes) {
        const Bytes out = payload(n, rank);
        Bytes in[8] = {Bytes(n), Bytes(n), Bytes(n), Bytes(n), out, out, out, out};
        MPI_Status statuses[8];
        MPI_Request requests[4];
        MPI_Comm world = MPI_COMM_WORLD;
        MPI_Isendrecv(out.data(), n, MPI_BYTE, to, 1, in[0].data(), n, MPI_BYTE, from, 1, world, &requests[0]);
        MPI_Isendrecv_c(out.data(), n, MPI_BYTE, to, 1, in[1].data(), n, MPI_BYTE, from, 1, world, &requests[1]);
        MPI_Sendrecv(out.data(), n, MPI_BYTE, to, 1, in[2].data(), n, MPI_BYTE, from, 1, world, &statuses[4]);
        MPI_Sendrecv_c(out.data(), n, MPI_BYTE, to, 1, in[3].data(), n, MPI_BYTE, from, 1, world, &statuses[5]);
        MPI_Isendrecv_replace(in[4].data(), n, MPI_BYTE, to, 1, from, 1, world, &requests[2]);
        MPI_Isendrecv_replace_c(in[5].data(), n, MPI_BYTE, to, 1, from, 1, world, &requests[3]);
        MPI_Sendrecv_replace(in[6].data(), n, MPI_BYTE, to, 1, from, 1, world, &statuses[6]);
        MPI_Sendrecv_replace_c(in[7].data(), n, MPI_BYTE, to, 1, from, 1, world, &statuses[7]);
        MPI_Waitall(4, requests, statuses);
        const Bytes expected = payload(n, from);
        for (int i = 0; i < 8; ++i) {
            EXPECT_TRUE(in[i] == expected) << n << " bytes, call " << i;
            EXPECT_EQ(statuses[i].MPI_SOURCE, from);
            EXPECT_EQ(byte_count(statuses[i]), n);
        }
    }
}

TEST(SendModes, TypesMayDifferAndBeFreedEarly) {
    for (const int count : {3, 20000}) {
        const std::vector<int> out = sequence(3 * count);
        std::vector<int> in(2 * count, -1);
        MPI_Datatype thirds;
        MPI_Datatype halves;
        MPI_Request requests[2];
        MPI_Type_vector(count, 1, 3, MPI_INT, &thirds);
        MPI_Type_vector(count, 1, 2, MPI_INT, &halves);
        MPI_Type_commit(&thirds);
        MPI_Type_commit(&halves);
        MPI_Isend(out.data(), 1, thirds, next_rank(), 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(in.data(), 1, halves, previous_rank(), 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Type_free(&thirds);
        MPI_Type_free(&halves);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < 2 * count; ++i) ASSERT_EQ(in[i], i % 2 ? -1 : i / 2 * 3);
    }
}

TEST(SendModes, NullProcess) {
    int value = 7;
    MPI_Request requests[5];
    MPI_Status statuses[7];
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, 3, world, &requests[0]);
    MPI_Isendrecv(&rank, 1, MPI_INT, MPI_PROC_NULL, 3, &value, 1, MPI_INT, MPI_PROC_NULL, 3, world, &requests[1]);
    MPI_Recv_init(&value, 1, MPI_INT, MPI_PROC_NULL, 3, world, &requests[2]);
    MPI_Ssend_init(&value, 1, MPI_INT, MPI_PROC_NULL, 3, world, &requests[3]);
    MPI_Ibsend(&value, 1, MPI_INT, MPI_PROC_NULL, 3, world, &requests[4]);
    MPI_Startall(2, &requests[2]);
    MPI_Waitall(5, requests, statuses);
    MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 3, world, &statuses[3]);
    MPI_Probe(MPI_PROC_NULL, 3, world, &statuses[4]);
    MPI_Message message;
    MPI_Mprobe(MPI_PROC_NULL, 3, world, &message, &statuses[5]);
    EXPECT_EQ(message, MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(&value, 1, MPI_INT, &message, &statuses[6]);
    EXPECT_EQ(message, MPI_MESSAGE_NULL);
    for (const MPI_Status& status : statuses) {
        EXPECT_EQ(status.MPI_SOURCE, MPI_PROC_NULL);
        EXPECT_EQ(status.MPI_TAG, MPI_ANY_TAG);
        EXPECT_EQ(byte_count(status), 0);
    }
    EXPECT_EQ(value, 7);
    MPI_Request_free(&requests[2]);
    MPI_Request_free(&requests[3]);
}

}  // namespace
// Together they overfill the receiver's ring, so some stop between two of their pieces.
TEST(Send, OfSeveralPiecesArrivesWholeOrIsCancelledWhole) {
    constexpr int messages = 24, length = 60'000;
    std::vector<Bytes> out(messages);
    std::vector<MPI_Request> sends(messages);
    for (int i = 0; i < messages; ++i) out[i] = payload(length, i);
    for (int i = 0; i < messages; ++i)
        MPI_Isend(out[i].data(), length, MPI_BYTE, next_rank(), i, MPI_COMM_WORLD, &sends[i]);
    for (MPI_Request& send : sends) MPI_Cancel(&send);
    std::vector<MPI_Status> statuses(messages);
    MPI_Waitall(messages, sends.data(), statuses.data());
    std::vector<int> cancelled(messages);
    std::transform(statuses.begin(), statuses.end(), cancelled.begin(), was_cancelled);
    MPI_Sendrecv_replace(cancelled.data(), messages, MPI_INT, next_rank(), messages, previous_rank(), messages,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < messages; ++i) {
        int arrived = 0;
        MPI_Iprobe(previous_rank(), i, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
        ASSERT_NE(arrived, cancelled[i]) << i;
        if (!arrived) continue;
        Bytes in(length);
        MPI_Recv(in.data(), length, MPI_BYTE, previous_rank(), i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        EXPECT_TRUE(in == out[i]) << i;
    }
}

}  // namespace test
