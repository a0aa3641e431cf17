// A driver's failure is an error of the call that it concerns, and later messages are unharmed.
#include "gpu/transfers.hpp"

using namespace test;

namespace {

constexpr int uncorrectable = 214;

void expect_driver_error(int code, const char* call) {
    EXPECT_EQ(class_of(code), MPI_ERR_OTHER);
    EXPECT_NE(text_of(code).find(call), std::string::npos) << text_of(code);
    EXPECT_NE(text_of(code).find("CUDA_ERROR_ECC_UNCORRECTABLE"), std::string::npos) << text_of(code);
}

void expect_messages_to_work() {
    const Array out(Memory::pooled, values_of(rank, long_count)), in(Memory::device, long_count, -1);
    EXPECT_EQ(pass_on(out, in), MPI_SUCCESS);
    EXPECT_EQ(in.read(), values_of(previous_rank(), long_count));
}

}  // namespace

TEST(DriverErrors, FailTheReceiveButNotItsSend) {
    NEEDS_STAND_IN();
    NEEDS_RANKS(2);
    const ReturnErrors errors;
    for (const char* call : {"cuMemcpyAsync", "cuStreamSynchronize"})
        for (const Memory from : {Memory::host, Memory::device})
            for (const int count : telling_counts) {
                const Array data(rank == 0 ? from : Memory::device, count, 0);
                if (rank == 0) {
                    EXPECT_EQ(MPI_Send(data.data(), count, MPI_INT, 1, 0, MPI_COMM_WORLD), MPI_SUCCESS);
                } else if (rank == 1) {
                    fail_driver_call(call, uncorrectable, 1);
                    expect_driver_error(MPI_Recv(data.data(), count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
                                        call);
                    EXPECT_EQ(data.read().size(), count);
                }
            }
    expect_messages_to_work();
}

TEST(DriverErrors, KeepAShortMessageFromLeaving) {
    NEEDS_STAND_IN();
    const ReturnErrors errors;
    const Array data(Memory::device, 10'000, 0);
    fail_driver_call("cuMemcpyAsync", uncorrectable, 1);
    expect_driver_error(MPI_Send(data.data(), 10'000, MPI_INT, 0, 0, MPI_COMM_SELF), "cuMemcpyAsync");
    int found = 1;
    MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    EXPECT_FALSE(found);
}

TEST(DriverErrors, FailBothEndsOfALongMessage) {
    NEEDS_STAND_IN();
    NEEDS_RANKS(2);
    const ReturnErrors errors;
    const Array data(rank == 0 ? Memory::pooled : Memory::host, long_count, 0);
    for (const bool is_exchange : {false, true}) {
        if (rank == 0) {
            fail_driver_call("cuMemcpyAsync", uncorrectable, 1);
            expect_driver_error(is_exchange ? MPI_Sendrecv(data.data(), long_count, MPI_INT, 1, 0, nullptr, 0, MPI_INT,
                                                           MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
                                            : MPI_Send(data.data(), long_count, MPI_INT, 1, 0, MPI_COMM_WORLD),
                                "cuMemcpyAsync");
        } else if (rank == 1) {
            expect_driver_error(MPI_Recv(data.data(), long_count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
                                "rank 0 could not read its send buffer");
        }
    }
    expect_messages_to_work();
}

TEST(DriverErrors, FailPartitionsAtBothEnds) {
    NEEDS_STAND_IN();
    const ReturnErrors errors;
    const Array out(Memory::pooled, long_count, 0), in(Memory::host, long_count, 0);
    MPI_Request requests[2];
    MPI_Psend_init(out.data(), 1, long_count, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in.data(), 1, long_count, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    fail_driver_call("cuMemcpyAsync", uncorrectable, 1);
    MPI_Pready(0, requests[0]);
    for (MPI_Request& request : requests) {
        expect_driver_error(MPI_Wait(&request, MPI_STATUS_IGNORE), "cuMemcpyAsync");
        MPI_Request_free(&request);
    }
}

TEST(DriverErrors, ComeFromPackingAndFromAFaultedDevice) {
    NEEDS_STAND_IN();
    const ReturnErrors errors;
    const Array data(Memory::device, 1, 0);
    int packed = 0, position = 0;
    fail_driver_call("cuMemcpyAsync", uncorrectable, 1);
    expect_driver_error(MPI_Pack(data.data(), 1, MPI_INT, &packed, 4, &position, MPI_COMM_SELF), "cuMemcpyAsync");

    MPI_Request request;
    fail_driver_call("cuPointerGetAttributes", 700, 1);
    const int code = MPI_Irecv(data.data(), 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    EXPECT_NE(text_of(code).find("CUDA_ERROR_ILLEGAL_ADDRESS"), std::string::npos) << text_of(code);
}

// More sends fail than there are pinned buffers, before any of them is waited for.
TEST(DriverErrors, LeaveThePinnedBuffersFree) {
    NEEDS_STAND_IN();
    const ReturnErrors errors;
    const Array out(Memory::pooled, long_count, 0), in(Memory::host, long_count, 0);
    std::vector<MPI_Request> sends(40);
    fail_driver_call("cuMemcpyAsync", uncorrectable, static_cast<int>(sends.size()));
    for (MPI_Request& send : sends) {
        MPI_Isend(out.data(), long_count, MPI_INT, 0, 0, MPI_COMM_SELF, &send);
        expect_driver_error(MPI_Recv(in.data(), long_count, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE),
                            "cuMemcpyAsync");
    }
    for (MPI_Request& send : sends) expect_driver_error(MPI_Wait(&send, MPI_STATUS_IGNORE), "cuMemcpyAsync");
}
