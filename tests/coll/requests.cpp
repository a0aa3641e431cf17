// What nonblocking and persistent collectives promise beyond their results.
#include "forms.hpp"

using namespace test;

namespace {

void add_pairs(void* in, void* inout, int* count, MPI_Datatype* /*type*/) {
    for (int i = 0; i < 2 * *count; ++i) static_cast<int*>(inout)[i] += static_cast<int*>(in)[i];
}

}  // namespace

TEST(Requests, ManyRunAtOnceAndEndInAnyOrder) {
    constexpr int calls = 40;
    Ints values(calls);
    std::vector<MPI_Request> requests(calls);
    for (int i = 0; i < calls; ++i) {
        values[i] = rank * i;
        if (i % 2)
            MPI_Ibcast(&values[i], 1, MPI_INT, i % size, MPI_COMM_WORLD, &requests[i]);
        else
            MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    std::shuffle(requests.begin(), requests.end(), Random(rank).engine());
    for (MPI_Request& request : requests) MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < calls; ++i) EXPECT_EQ(values[i], (i % 2 ? i % size : size - 1) * i);
}

TEST(Requests, PersistentOnesMayStartInDifferentOrders) {
    constexpr int calls = 5;
    Ints mine(calls), sums(calls);
    std::vector<MPI_Request> requests(calls);
    for (int i = 0; i < calls; ++i)
        MPI_Allreduce_init(&mine[i], &sums[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[i]);
    Random random(rank);
    for (int round = 0; round < 10; ++round) {
        std::iota(mine.begin(), mine.end(), round);
        std::shuffle(requests.begin(), requests.end(), random.engine());
        for (MPI_Request& request : requests) MPI_Start(&request);
        MPI_Waitall(calls, requests.data(), MPI_STATUSES_IGNORE);
        for (int i = 0; i < calls; ++i) EXPECT_EQ(sums[i], size * (round + i));
    }
    for (MPI_Request& request : requests) MPI_Request_free(&request);
}

TEST(Requests, KeepTheirCommunicatorTypeAndOperationAlive) {
    for (const Form form : {forms[1], forms[2]}) {
        MPI_Comm comm;
        MPI_Datatype pair;
        MPI_Op op;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Type_contiguous(2, MPI_INT, &pair);
        MPI_Type_commit(&pair);
        MPI_Op_create(add_pairs, 1, &op);
        Ints values(20000, 1);
        MPI_Request request;
        if (form.mode == Form::nonblocking)
            MPI_Iallreduce(MPI_IN_PLACE, values.data(), 10000, pair, op, comm, &request);
        else
            MPI_Allreduce_init(MPI_IN_PLACE, values.data(), 10000, pair, op, comm, MPI_INFO_NULL, &request);
        MPI_Op_free(&op);
        MPI_Type_free(&pair);
        MPI_Comm_free(&comm);
        complete(form, request, values);
        EXPECT_SAME(values, Ints(20000, size));
    }
}

TEST(Requests, AdvanceWhileTheRankWaitsForSomethingElse) {
    Ints values(50000, 1);
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values.data(), 50000, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    if (rank > 0) MPI_Recv(nullptr, 0, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank < size - 1) MPI_Send(nullptr, 0, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
    EXPECT_SAME(values, Ints(50000, size));
}
