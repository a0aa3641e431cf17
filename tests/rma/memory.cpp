#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <set>
#include <span>

#include "support/test.hpp"

namespace test {
namespace {

std::span<char> allocate(std::size_t bytes) {
    char* memory = nullptr;
    MPI_Alloc_mem(bytes, MPI_INFO_NULL, &memory);
    return {memory, bytes};
}

TEST(AllocMem, RandomBlocksKeepTheirContents) {
    Random random(3);
    std::vector<std::span<char>> blocks(40);
    for (int step = 0; step < 300; ++step) {
        const int index = random.between(0, 39);
        std::span<char>& block = blocks[index];
        EXPECT_EQ(std::string(block.begin(), block.end()), std::string(block.size(), index));
        MPI_Free_mem(block.data());
        block = allocate(random.between(0, random.one_in(8) ? 40'000 : 300));
        std::fill(block.begin(), block.end(), index);
    }
    for (const auto block : blocks) MPI_Free_mem(block.data());
}

TEST(AllocMem, LargeBlocksStartInDifferentCacheSets) {
    std::vector<char*> blocks;
    std::set<std::uintptr_t> lines;
    for (int i = 0; i < 16; ++i)
        lines.insert(reinterpret_cast<std::uintptr_t>(blocks.emplace_back(allocate(1 << 16).data())) % 4096);
    EXPECT_EQ(lines.size(), blocks.size());
    for (char* block : blocks) MPI_Free_mem(block);
}

TEST(AllocMem, FreedMemoryGoesBackToTheKernel) {
    if (rank != 0) return;
    const std::uintptr_t page = sysconf(_SC_PAGESIZE);
    std::vector<char*> middles;
    std::vector<std::span<char>> blocks;
    for (int i = 0; i < 60; ++i) *middles.emplace_back(&blocks.emplace_back(allocate(1 << 20))[1 << 19]) = 1;
    for (const auto block : blocks) MPI_Free_mem(block.data());
    const auto resident = std::count_if(middles.begin(), middles.end(), [&](const char* address) {
        unsigned char state = 0;
        mincore(reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(address) / page * page), 1, &state);
        return state & 1;
    });
    EXPECT_LE(resident, 16);
}

TEST(AllocMem, AForkedChildHasItsOwnCopy) {
    if (rank != 0) return;
    const std::span<char> small = allocate(10), large = allocate(17 << 20);
    small[0] = large.back() = 'a';
    int gate[2];
    ASSERT_EQ(pipe(gate), 0);
    const pid_t child = fork();
    if (child == 0) {
        char signal = 0;
        const bool kept = read(gate[0], &signal, 1) == 1 && small[0] == 'a' && large.back() == 'a';
        small[0] = large.back() = 'c';
        _exit(kept ? 0 : 1);
    }
    small[0] = large.back() = 'p';
    ASSERT_EQ(write(gate[1], "", 1), 1);
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    EXPECT_EQ(small[0], 'p');
    EXPECT_EQ(large.back(), 'p');
    for (const int end : gate) close(end);
    for (const auto block : {small, large}) MPI_Free_mem(block.data());
}

TEST(AllocMem, RefusesWhatItCannotDo) {
    const ReturnErrors returning;
    void* memory = nullptr;
    EXPECT_ERROR(MPI_Alloc_mem(LONG_MAX, MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM);
    EXPECT_ERROR(MPI_Free_mem(&memory), MPI_ERR_BASE);
}

}  // namespace
}  // namespace test
