#include "transport/shared_heap.hpp"

#include <sys/mman.h>

#include <cstring>

#include "base/system.hpp"

namespace tern::transport {
namespace {

// A program that takes and frees a small block in a loop is spared the page faults.
constexpr Count most_idle_bytes = SharedHeap::largest_small_block;
constexpr Count least_worth_a_hole = 16_KiB;

}  // namespace

SharedBlock::~SharedBlock() {
    if (heap_) heap_->give_back(memory_);
}

void SharedBlock::clear() const {
    if (std::ssize(memory_) < least_worth_a_hole) {
        std::memset(memory_.data(), 0, memory_.size());
    } else {
        discard_node_memory(place_, std::ssize(memory_));
        commit_node_memory(place_, std::ssize(memory_));
    }
}

SharedBlock SharedHeap::allocate(Count bytes) {
    const Count size = round_up(std::max<Count>(bytes, 1), quantum);
    std::byte* address = size > largest_small_block ? add_arena(round_up(size, granule)) : take_small(size);
    SharedBlock block;
    block.heap_ = this;
    block.memory_ = {address, static_cast<std::size_t>(size)};
    block.place_ = place_of(address, size).value_or(0);
    commit_node_memory(block.place_, size);
    return block;
}

std::optional<Place> SharedHeap::place_of(const std::byte* address, Count bytes) const {
    const auto below = arenas_.lower_bound(const_cast<std::byte*>(address));
    if (below == arenas_.end() || bytes > below->second.size - (address - below->first)) return {};
    return below->second.place + (address - below->first);
}

std::optional<Place> SharedHeap::place_in_any(const std::byte* address, Count bytes) {
    for (const SharedHeap* heap = newest_; heap; heap = heap->older_)
        if (const auto place = heap->place_of(address, bytes)) return place;
    return {};
}

std::vector<std::span<std::byte>> SharedHeap::arenas_of_all() {
    std::vector<std::span<std::byte>> all;
    for (const SharedHeap* heap = newest_; heap; heap = heap->older_)
        for (const auto& [address, arena] : heap->arenas_) all.emplace_back(address, arena.size);
    return all;
}

std::byte* SharedHeap::add_arena(Count size) {
    auto unused = retired_.find(size);
    if (unused == retired_.end()) unused = retired_.emplace(size, extend_node_memory(size));
    std::byte* address = map_node_memory(unused->second, size).data();
    arenas_.emplace(address, Arena{unused->second, size});
    retired_.erase(unused);
    return address;
}

// The best fit. An arena's last quantum is never free, so extents of neighbouring arenas do not merge.
std::byte* SharedHeap::take_small(Count size) {
    if (free_by_size_.lower_bound({size, nullptr}) == free_by_size_.end())
        add_free(add_arena(granule), granule - quantum);
    const auto [found_size, address] = *free_by_size_.lower_bound({size, nullptr});
    remove_free(free_by_address_.find(address));
    if (found_size > size) add_free(address + size, found_size - size);
    idle_bytes_ -= std::min(idle_bytes_, size);
    return address;
}

void SharedHeap::give_back(std::span<std::byte> memory) {
    if (disowned_) return;
    std::byte* address = memory.data();
    Count size = std::ssize(memory);
    if (size > largest_small_block) {
        const Arena arena = arenas_.extract(address).mapped();
        munmap(address, arena.size);
        discard_node_memory(arena.place, arena.size);
        retired_.emplace(arena.size, arena.place);
        return;
    }
    idle_bytes_ += size;
    if (const auto next = free_by_address_.find(address + size); next != free_by_address_.end()) {
        size += next->second;
        remove_free(next);
    }
    if (auto previous = free_by_address_.lower_bound(address); previous != free_by_address_.begin()) {
        if (--previous; previous->first + previous->second == address) {
            address = previous->first;
            size += previous->second;
            remove_free(previous);
        }
    }
    add_free(address, size);
    if (idle_bytes_ > most_idle_bytes) trim();
}

void SharedHeap::add_free(std::byte* address, Count size) {
    free_by_address_.emplace(address, size);
    free_by_size_.emplace(size, address);
}

void SharedHeap::remove_free(FreeExtent extent) {
    free_by_size_.erase({extent->second, extent->first});
    free_by_address_.erase(extent);
}

void SharedHeap::trim() {
    for (auto each = free_by_size_.lower_bound({least_worth_a_hole, nullptr}); each != free_by_size_.end(); ++each)
        if (const auto place = place_of(each->second, each->first)) discard_node_memory(*place, each->first);
    idle_bytes_ = 0;
}

}  // namespace tern::transport
