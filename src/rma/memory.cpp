#include "rma/memory.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <bit>
#include <unordered_map>

#include "comm/environment.hpp"
#include "launch/job.hpp"
#include "launch/machine.hpp"
#include "launch/text.hpp"
#include "rma/latch.hpp"

namespace tern {
namespace {

using transport::huge_page;
using transport::SharedBlock;
using transport::SharedHeap;

// Asking the kernel takes about as long as touching a hundredth of this.
constexpr Count least_checked_size = 8_MiB;
constexpr Count least_staggered_size = 16_KiB;
constexpr int madvise_collapse = 25;  // MADV_COLLAPSE, of Linux 6.1

SharedHeap& window_heap() {
    static SharedHeap& heap = *new SharedHeap;
    return heap;
}

// What MPI_Alloc_mem has given out. Before a fork it is copied, and the child maps the copy in its place.
struct ProgramMemory {
    static void copy_before_fork();
    static void drop_copies();
    static void adopt_copies();

    Latch latch;  // fork() is called without the core's lock
    SharedHeap heap;
    std::unordered_map<void*, SharedBlock> blocks;
    std::vector<std::pair<std::byte*, std::span<std::byte>>> copies;  // of each arena
    unsigned staggered = 0;
};

constinit ProgramMemory* program_memory = nullptr;

void ProgramMemory::copy_before_fork() {
    program_memory->latch.close();
    for (const auto& [address, arena] : program_memory->heap.arenas()) {
        void* fresh =
            mmap(nullptr, arena.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (fresh == MAP_FAILED) continue;
        const std::span copy(static_cast<std::byte*>(fresh), arena.size);
        transport::read_node_memory(arena.place, copy);
        program_memory->copies.emplace_back(address, copy);
    }
}

void ProgramMemory::drop_copies() {
    for (const auto& [address, copy] : program_memory->copies) munmap(copy.data(), copy.size());
    program_memory->copies.clear();
    program_memory->latch.open();
}

void ProgramMemory::adopt_copies() {
    for (const auto& [address, copy] : program_memory->copies)
        mremap(copy.data(), copy.size(), copy.size(), MREMAP_MAYMOVE | MREMAP_FIXED, address);
    program_memory->copies.clear();
    program_memory->heap.disown();
    program_memory->latch.open();
}

std::byte* align_up(std::byte* address, Count alignment) {
    return address + (-reinterpret_cast<std::uintptr_t>(address) & (alignment - 1));
}

SharedBlock take_block(SharedHeap& heap, Count bytes, Count padding) {
    require_memory(bytes);
    require_memory(padding);
    return heap.allocate(bytes + padding);
}

Count padding_for(Count alignment) { return std::max<Count>(alignment - SharedHeap::quantum, 0); }

// The whole huge pages within a range, which get them when touched if the system gives any to shared memory.
std::span<std::byte> advise_huge_pages(std::span<std::byte> memory) {
    std::byte* first = align_up(memory.data(), huge_page);
    const Count bytes = (memory.data() + memory.size() - first) / huge_page * huge_page;
    if (bytes <= 0) return {};
    madvise(first, bytes, MADV_HUGEPAGE);
    return {first, static_cast<std::size_t>(bytes)};
}

// Most systems give huge pages to malloc, but to shared memory only on request. That claims the memory at once.
void claim_huge_pages(std::span<std::byte> pages) {
    const Count bytes = std::ssize(pages);
    if (bytes >= least_checked_size && bytes > launch::available_memory() / 2 / launch::job().local_size) return;
    for (Count at = 0; at < bytes; at += huge_page) {
        pages[at] = {};  // the kernel does not collapse a range that is all hole
        if (madvise(&pages[at], huge_page, madvise_collapse) != 0) return;
    }
}

}  // namespace

void require_memory(Count bytes) {
    if (bytes < least_checked_size) return;
    const ErrnoKeeper keeper;
    if (const Count available = launch::available_memory(); bytes > available)
        fail(ErrorClass::no_mem, "{} bytes are needed on this machine, but only {} are available", bytes, available);
}

Count wanted_alignment(const Info* info) {
    const auto text = info ? info->get("mpi_minimum_memory_alignment") : std::nullopt;
    if (!text) return 1;
    const Count alignment = launch::to_number<Count>(*text).value_or(0);
    if (alignment <= 0 || !std::has_single_bit<std::uint64_t>(alignment))
        fail(ErrorClass::info_value, "mpi_minimum_memory_alignment is \"{}\", which is no power of two", *text);
    return alignment;
}

void* allocate_memory(Aint bytes, const Info* info) {
    if (!transport::node_memory_is_open()) fail_outside_mpi();
    if (bytes < 0) fail(ErrorClass::arg, "the size {} is negative", bytes);
    const ErrnoKeeper keeper;
    if (!program_memory) {
        program_memory = new ProgramMemory;
        pthread_atfork(ProgramMemory::copy_before_fork, ProgramMemory::drop_copies, ProgramMemory::adopt_copies);
    }
    const Latched latched(program_memory->latch);

    // Large blocks start in different lines of a page, and in different pages of a huge one, so that a loop over
    // many arrays does not crowd them into the same sets of a cache.
    Count alignment = wanted_alignment(info);
    Count stagger = 0;
    if (bytes >= least_staggered_size) {
        const unsigned turn = program_memory->staggered++;
        stagger = (turn * 5 % 64 * cache_line + (bytes >= huge_page ? turn % 16 * 4_KiB : 0)) / alignment * alignment;
        alignment = std::max(alignment, 4_KiB);
    }
    SharedBlock block = take_block(program_memory->heap, bytes, padding_for(alignment) + stagger);
    claim_huge_pages(advise_huge_pages(block.memory()));
    void* address = align_up(block.memory().data(), alignment) + stagger;
    program_memory->blocks.emplace(address, std::move(block));
    return address;
}

void free_memory(void* address) {
    if (!address) return;
    if (program_memory) {
        const Latched latched(program_memory->latch);
        if (program_memory->blocks.erase(address) > 0) return;
    }
    fail(ErrorClass::base, "{} did not come from MPI_Alloc_mem, or was freed already", address);
}

WindowMemory::WindowMemory(Count bytes, Count alignment)
    : block(take_block(window_heap(), bytes, padding_for(alignment))),
      address(align_up(block.memory().data(), alignment)) {
    const ErrnoKeeper keeper;
    block.clear();
    advise_huge_pages(block.memory());
}

}  // namespace tern
