#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <thread>

#include "support/test.hpp"

namespace test {
namespace {

TEST(Environment, KnowsItsStateAndMainThread) {
    int flag = -1;
    MPI_Initialized(&flag);
    EXPECT_EQ(flag, 1);
    MPI_Finalized(&flag);
    EXPECT_EQ(flag, 0);
    MPI_Query_thread(&flag);
    EXPECT_EQ(flag, MPI_THREAD_MULTIPLE);
    MPI_Is_thread_main(&flag);
    EXPECT_EQ(flag, 1);
    std::thread([&] { MPI_Is_thread_main(&flag); }).join();
    EXPECT_EQ(flag, 0);

    const ReturnErrors returning;
    EXPECT_ERROR(MPI_Init(nullptr, nullptr), MPI_ERR_OTHER);
    EXPECT_EQ(MPI_Pcontrol(2, "anything"), MPI_SUCCESS);
}

TEST(Environment, NamesItselfAndTheMachine) {
    int version = 0, subversion = -1, length = 0;
    MPI_Get_version(&version, &subversion);
    EXPECT_EQ(version, MPI_VERSION);
    EXPECT_EQ(subversion, MPI_SUBVERSION);

    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(library, &length);
    EXPECT_TRUE(std::string(library, length).starts_with("Tern MPI "));

    char name[MPI_MAX_PROCESSOR_NAME], host[MPI_MAX_PROCESSOR_NAME];
    MPI_Get_processor_name(name, &length);
    gethostname(host, sizeof host);
    EXPECT_EQ(std::string(name, length), host);
}

TEST(Environment, TheClockCountsSeconds) {
    const double before = MPI_Wtime();
    usleep(2000);
    const double elapsed = MPI_Wtime() - before;
    EXPECT_GE(elapsed, 0.002);
    EXPECT_GT(MPI_Wtick(), 0);
    EXPECT_LT(MPI_Wtick(), 0.1);
}

TEST(Memory, IsAlignedAsAsked) {
    MPI_Info info;
    MPI_Info_create(&info);
    void* memory = nullptr;
    for (const int alignment : {1, 64, 1 << 16})
        for (const MPI_Aint bytes : {0, 1, 100'000}) {
            MPI_Info_set(info, "mpi_minimum_memory_alignment", std::to_string(alignment).c_str());
            MPI_Alloc_mem(bytes, info, &memory);
            EXPECT_EQ(reinterpret_cast<std::uintptr_t>(memory) % alignment, 0U);
            std::memset(memory, 1, bytes);
            MPI_Free_mem(memory);
        }

    const ReturnErrors returning;
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "48");
    EXPECT_ERROR(MPI_Alloc_mem(1, info, &memory), MPI_ERR_INFO_VALUE);
    EXPECT_ERROR(MPI_Alloc_mem(-1, MPI_INFO_NULL, &memory), MPI_ERR_ARG);
    MPI_Info_free(&info);
}

}  // namespace
}  // namespace test
