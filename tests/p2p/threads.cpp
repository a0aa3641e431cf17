#include <unistd.h>

#include <atomic>
#include <thread>

#include "p2p/payload.hpp"

namespace test {
namespace {

template <class Work>
void in_threads(int count, Work work) {
    std::vector<std::thread> threads;
    for (int index = 1; index < count; ++index) threads.emplace_back(work, index);
    work(0);
    for (std::thread& thread : threads) thread.join();
}

TEST(Threads, TalkThroughTheirOwnRank) {
    in_threads(2, [](int index) {
        for (int round = 0; round < 300; ++round) {
            int value = round;
            if (index == 0 && round % 100 == 50) usleep(10000);  // the other thread falls asleep
            if (index == 0) MPI_Ssend(&value, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
            MPI_Recv(&value, 1, MPI_INT, rank, 1 - index, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            EXPECT_EQ(value++, round + 1 - index);
            if (index == 1) MPI_Send(&value, 1, MPI_INT, rank, 1, MPI_COMM_WORLD);
        }
    });
}

TEST(Threads, ExchangeAndReduceSideBySide) {
    MPI_Comm comms[3];
    for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    in_threads(3, [&](int index) {
        for (const int length : message_sizes) {
            Bytes data = payload(length, rank + index);
            MPI_Sendrecv_replace(data.data(), length, MPI_BYTE, next_rank(), index, previous_rank(), index,
                                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            EXPECT_TRUE(data == payload(length, previous_rank() + index));
            std::vector<int> sums(length / 64 + 1, index);
            MPI_Allreduce(MPI_IN_PLACE, sums.data(), static_cast<int>(sums.size()), MPI_INT, MPI_SUM, comms[index]);
            EXPECT_EQ(sums.back(), index * size);
        }
    });
    for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

TEST(Threads, ShareMessagesByMatchedProbe) {
    constexpr int each = 100;
    std::atomic<int> sum = 0;
    in_threads(4, [&](int index) {
        for (int i = 0; i < (index == 0 ? 3 * each : each); ++i) {
            if (index == 0) {
                MPI_Send(&i, 1, MPI_INT, next_rank(), 0, MPI_COMM_WORLD);
                continue;
            }
            MPI_Message message;
            int value = 0;
            MPI_Mprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
            MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
            sum += value;
        }
    });
    EXPECT_EQ(sum, 3 * each * (3 * each - 1) / 2);
}

}  // namespace
}  // namespace test
