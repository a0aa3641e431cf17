#include "p2p/payload.hpp"

namespace test {
namespace {

// Records its callbacks: q for query, f for free, c and C for a cancel before and after completion.
struct Generalized {
    Generalized() { MPI_Grequest_start(query, free, cancel, this, &request); }

    static int query(void* self, MPI_Status* status) {
        static_cast<Generalized*>(self)->calls += 'q';
        status->MPI_SOURCE = 3;
        status->MPI_TAG = 4;
        MPI_Status_set_cancelled(status, 0);
        MPI_Status_set_elements(status, MPI_INT, 5);
        return MPI_SUCCESS;
    }
    static int free(void* self) {
        static_cast<Generalized*>(self)->calls += 'f';
        return static_cast<Generalized*>(self)->free_result;
    }
    static int cancel(void* self, int complete) {
        static_cast<Generalized*>(self)->calls += complete ? 'C' : 'c';
        return MPI_SUCCESS;
    }

    MPI_Request request = MPI_REQUEST_NULL;
    std::string calls;
    int free_result = MPI_SUCCESS;
};

TEST(Generalized, CallbacksComeInOrder) {
    Generalized operation;
    MPI_Status status;
    int done = 1;
    MPI_Test(&operation.request, &done, &status);
    EXPECT_FALSE(done);
    MPI_Cancel(&operation.request);
    MPI_Grequest_complete(operation.request);
    MPI_Cancel(&operation.request);
    MPI_Request_get_status(operation.request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&operation.request, &status);
    EXPECT_EQ(operation.calls, "cCqqf");
    EXPECT_TRUE(status.MPI_SOURCE == 3 && status.MPI_TAG == 4 && byte_count(status) == 20);
}

TEST(Generalized, IsFreedWhenBothSidesAreDone) {
    Generalized operation;
    MPI_Request copy = operation.request;
    MPI_Request_free(&operation.request);
    EXPECT_EQ(operation.calls, "");
    MPI_Grequest_complete(copy);
    EXPECT_EQ(operation.calls, "f");
}

TEST(Generalized, PassesOnTheErrorOfItsCallback) {
    const ReturnErrors errors;
    Generalized operation;
    operation.free_result = MPI_ERR_IO;
    MPI_Grequest_complete(operation.request);
    EXPECT_ERROR(MPI_Wait(&operation.request, MPI_STATUS_IGNORE), MPI_ERR_IO);
    EXPECT_EQ(operation.request, MPI_REQUEST_NULL);
}

}  // namespace
}  // namespace test
