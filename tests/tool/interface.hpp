// What the tests of the tool interface share.
#pragma once

#include "support/test.hpp"

#define EXPECT_OK(call) EXPECT_EQ(call, MPI_SUCCESS)

class Tool : public testing::Test {
protected:
    void SetUp() override {
        int provided = -1;
        EXPECT_OK(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided));
        EXPECT_EQ(provided, MPI_THREAD_MULTIPLE);
    }
    void TearDown() override { EXPECT_OK(MPI_T_finalize()); }
};

// An output string and its length.
struct Text {
    char text[256] = "";
    int length = sizeof text;
};

inline void send_to_self(int count, int tag = 0, MPI_Comm comm = MPI_COMM_SELF) {
    const int values[2] = {};
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    for (int each = 0; each < count; ++each) MPI_Send(values, 2, MPI_INT, rank, tag, comm);
}

inline void receive_from_self(int count, MPI_Comm comm = MPI_COMM_SELF) {
    int values[3];
    for (int each = 0; each < count; ++each)
        MPI_Recv(values, 3, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
}

// Returns when all that this rank has sent to itself has arrived.
inline void await_arrivals() {
    constexpr int last_tag = 999;
    MPI_Sendrecv(nullptr, 0, MPI_INT, 0, last_tag, nullptr, 0, MPI_INT, 0, last_tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}
