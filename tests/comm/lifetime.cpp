#include <thread>

#include "comm/members.hpp"

namespace test {
namespace {

TEST(Free, LetsPendingOperationsFinish) {
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    const std::vector<int> sent(50'000, rank);
    std::vector<int> received(sent.size());
    int sum = 0;
    MPI_Request requests[3];
    MPI_Irecv(received.data(), received.size(), MPI_INT, MPI_ANY_SOURCE, 0, copy, &requests[0]);
    MPI_Isend(sent.data(), sent.size(), MPI_INT, next_rank(), 0, copy, &requests[1]);
    MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, copy, &requests[2]);
    MPI_Comm_free(&copy);
    EXPECT_EQ(copy, MPI_COMM_NULL);
    MPI_Status statuses[3];
    MPI_Waitall(3, requests, statuses);
    EXPECT_EQ(statuses[0].MPI_SOURCE, previous_rank());
    EXPECT_EQ(received, std::vector<int>(sent.size(), previous_rank()));
    EXPECT_EQ(sum, size * (size - 1) / 2);
}

TEST(Free, AStrayMessageNeverReachesALaterCommunicator) {
    for (int round = 0; round < 20; ++round) {
        Comm copy;
        MPI_Comm_dup(MPI_COMM_WORLD, &copy.handle);
        int received = -1;
        MPI_Sendrecv(&round, 1, MPI_INT, next_rank(), 0, &received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
                     copy.handle, MPI_STATUS_IGNORE);
        EXPECT_EQ(received, round);
        MPI_Send(&round, 1, MPI_INT, next_rank(), 0, copy.handle);
    }
}

TEST(Communicators, AreLimitedByMemoryAlone) {
    std::vector<Comm> copies(size <= 2 ? 70'000 : 2'000);
    for (Comm& copy : copies) MPI_Comm_dup(MPI_COMM_WORLD, &copy.handle);
    expect_members(copies.front().handle, sequence(size));
    expect_members(copies.back().handle, sequence(size));
}

TEST(Communicators, AreMadeByThreadsAtOnce) {
    constexpr int thread_count = 3;
    Comm parents[thread_count];
    for (Comm& parent : parents) MPI_Comm_dup(MPI_COMM_WORLD, &parent.handle);
    std::vector<std::jthread> threads;
    threads.reserve(thread_count);
    for (int index = 0; index < thread_count; ++index)
        threads.emplace_back([&, index] {
            Random random(index);
            for (int round = 0; round < 5; ++round) {
                const Split split(random);
                const Members members = random_members(random);
                Comm part, created;
                split.apply(parents[index].handle, part);
                expect_members(part.handle, split.part_of(sequence(size)));
                MPI_Comm_create_group(MPI_COMM_WORLD, Group(members).handle, index, &created.handle);
                expect_members(created.handle, members);
            }
        });
}

}  // namespace
}  // namespace test
