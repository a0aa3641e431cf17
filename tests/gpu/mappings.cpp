// Messages from device to device within a machine.
#include <deque>

#include "gpu/transfers.hpp"

using namespace test;

#define NEEDS_NEIGHBOUR() \
    if (test::size < 2 || is_over_network()) GTEST_SKIP()

TEST(Mappings, GiveOneDeviceCopyAndAreKept) {
    NEEDS_NEIGHBOUR();
    NEEDS_STAND_IN();
    const Array out(Memory::device, values_of(rank, 3 * long_count)), in(Memory::device, 3 * long_count, -1);
    const Growth handles("cuIpcGetMemHandle"), openings("cuIpcOpenMemHandle_v2");
    for (int part = 0; part < 3; ++part) {
        const Growth copies("copies"), within("bytes_within_devices"), down("bytes_to_host"), up("bytes_to_device");
        pass_on(out.data() + part * long_count, long_count, MPI_INT, in.data() + part * long_count, long_count,
                MPI_INT);
        EXPECT_EQ(copies(), 1);
        EXPECT_EQ(within(), 4 * long_count);
        EXPECT_EQ(down() + up(), 0);
    }
    EXPECT_EQ(handles(), 1);
    EXPECT_EQ(openings(), 1);
    EXPECT_EQ(in.read(), values_of(previous_rank(), 3 * long_count));
}

TEST(Mappings, KeepStridedDataOnTheDevices) {
    NEEDS_NEIGHBOUR();
    NEEDS_STAND_IN();
    MPI_Datatype every_other;
    MPI_Type_vector(100'000, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    const Array out(Memory::device, 200'000, rank), in(Memory::device, 200'000, -1);
    const Growth copies("copies"), down("bytes_to_host");
    pass_on(out.data(), 1, every_other, in.data(), 100'000, MPI_INT);
    pass_on(out.data(), 100'000, MPI_INT, in.data(), 1, every_other);
    EXPECT_EQ(copies(), 2);
    pass_on(out.data(), 1, every_other, in.data(), 1, every_other);
    EXPECT_EQ(copies(), 4);
    EXPECT_EQ(down(), 0);
    MPI_Type_free(&every_other);
}

// The sizes vary, so that a new allocation covers an old one, part of it, or two.
TEST(Mappings, FollowAddressesThatAreFreedAndReused) {
    const Array in(Memory::device, 3 * long_count, -1);
    for (int round = 0; round < 8; ++round) {
        const int count = long_count * (1 + round % 3) / 2;
        std::deque<Array<>> arrays;
        for (int i = 0; i <= round % 2; ++i) arrays.emplace_back(Memory::device, values_of(rank + round + i, count));
        for (int i = 0; i <= round % 2; ++i) {
            const std::int64_t before = has_stand_in() ? counted("bytes_to_device") : 0;
            pass_on(arrays[i].data(), count, MPI_INT, in.data(), count, MPI_INT);
            std::vector<int> received = in.read();
            received.resize(count);
            EXPECT_EQ(received, values_of(previous_rank() + round + i, count));
            if (!has_stand_in() || is_over_network()) continue;
            EXPECT_EQ(counted("bytes_to_device"), before);
        }
    }
}

TEST(Mappings, AreBoundedAndLetGoOfFreedMemory) {
    NEEDS_NEIGHBOUR();
    NEEDS_STAND_IN();
    constexpr int count = 17'000;
    const Array in(Memory::device, count, -1);
    std::deque<Array<>> arrays;
    for (int i = 0; i < 270; ++i) {
        pass_on(arrays.emplace_back(Memory::device, count, i), in);
        EXPECT_EQ(in.read().back(), i);
        EXPECT_LE(counted("imports"), 128);
    }
    const std::int64_t held = counted("imports");
    arrays.clear();
    pass_on(Array(Memory::device, count, 0), in);
    EXPECT_LE(counted("imports"), held - 13);  // those of the second epoch
}

TEST(Mappings, GiveWayToThePipelineIfTheDriverRefuses) {
    NEEDS_NEIGHBOUR();
    NEEDS_STAND_IN();
    for (const char* call : {"cuIpcGetMemHandle", "cuIpcOpenMemHandle_v2"}) {
        const Array out(Memory::device, values_of(rank, long_count)), in(Memory::device, long_count, -1);
        const Growth down("bytes_to_host");
        fail_driver_call(call, 217, 1);
        pass_on(out, in);
        EXPECT_EQ(down(), 4 * long_count);
        EXPECT_EQ(in.read(), values_of(previous_rank(), long_count));
    }
}
