// The stand-in judges the other tests, so it must be as strict as it claims.
#include <sys/syscall.h>
#include <unistd.h>

#include <thread>

#include "gpu/device.hpp"

using namespace test;

TEST(StandIn, KeepsDeviceMemoryFromTheHost) {
    NEEDS_STAND_IN();
    int ends[2];
    ASSERT_EQ(pipe(ends), 0);
    for (const Memory memory : all_memories) {
        const Array array(memory, sequence(5));
        const bool on_device = memory == Memory::device || memory == Memory::pooled || memory == Memory::mapped;
        EXPECT_EQ(syscall(SYS_write, ends[1], array.data(), 4), on_device ? -1 : 4);
        EXPECT_EQ(array.read(), sequence(5));
        char handle[64];
        EXPECT_EQ(try_driver("cuIpcGetMemHandle", handle, array.data()) == 0, memory == Memory::device);
    }
    close(ends[0]), close(ends[1]);
}

TEST(StandIn, CopiesLateAndInOrder) {
    NEEDS_STAND_IN();
    const Array from(Memory::pinned, 1, 7), between(Memory::device, 1, 0), to(Memory::pinned, 1, 0);
    void* stream = nullptr;
    driver("cuStreamCreate", &stream, 1U);
    driver("cuMemcpyAsync", between.data(), from.data(), sizeof(int), stream);
    driver("cuMemcpyAsync", to.data(), between.data(), sizeof(int), stream);
    EXPECT_EQ(try_driver("cuStreamQuery", stream), 600);
    EXPECT_EQ(*to.data(), 0);
    driver("cuStreamSynchronize", stream);
    EXPECT_EQ(*to.data(), 7);
    EXPECT_EQ(try_driver("cuMemcpyAsync", to.data(), between.data(), 2 * sizeof(int), stream), 1);
    std::thread([&] { EXPECT_EQ(try_driver("cuMemcpyAsync", to.data(), between.data(), 4UL, stream), 201); }).join();
    driver("cuStreamDestroy_v2", stream);
}

TEST(StandIn, SharesMemoryAndReusesAddresses) {
    NEEDS_STAND_IN();
    NEEDS_RANKS(2);
    struct {
        char bytes[64];
    } own, other;
    int *address = nullptr, *imported = nullptr;
    for (int round = 0; round < 2; round++) {
        const Array array(Memory::device, 1, rank + round);
        EXPECT_EQ(array.data() == std::exchange(address, array.data()), round == 1);
        driver("cuIpcGetMemHandle", &own, address);
        MPI_Sendrecv(&own, 64, MPI_BYTE, next_rank(), 0, &other, 64, MPI_BYTE, previous_rank(), 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        EXPECT_EQ(try_driver("cuIpcOpenMemHandle_v2", &imported, own, 1U), 201);
        if (round == 1) {
            EXPECT_EQ(try_driver("cuIpcOpenMemHandle_v2", &imported, other, 1U), 208);
            driver("cuIpcCloseMemHandle", imported);
        }
        int value = -1;
        driver("cuIpcOpenMemHandle_v2", &imported, other, 1U);
        driver("cuMemcpy", &value, imported, sizeof value);
        EXPECT_EQ(value, previous_rank() + round);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    driver("cuIpcCloseMemHandle", imported);
}
