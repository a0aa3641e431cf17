// The pauses here are long enough for the other ranks to fall asleep.
#include <unistd.h>

#include <cerrno>

#include "p2p/payload.hpp"

namespace test {
namespace {

constexpr int pause_microseconds = 30000;

TEST(Sleeping, AMessageWakesItsReceiver) {
    int value = rank == 0 ? 42 : 0;
    if (rank == 0) usleep(pause_microseconds);
    errno = EDOM;
    if (rank > 0) MPI_Recv(&value, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank < size - 1) MPI_Send(&value, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
    EXPECT_EQ(errno, EDOM);
    EXPECT_EQ(value, 42);
}

TEST(Sleeping, RoomWakesBlockedSenders) {
    constexpr int count = 3000;
    for (int i = 0; rank > 0 && i < count; ++i) MPI_Send(&i, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    if (rank > 0) return;
    usleep(pause_microseconds);
    for (int source = 1; source < size; ++source)
        for (int i = 0; i < count; ++i) {
            int value = -1;
            MPI_Recv(&value, 1, MPI_INT, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            ASSERT_EQ(value, i);
        }
}

}  // namespace
}  // namespace test
