// Allocates memory that the other ranks of the machine can map.
//
// Small blocks share arenas of one granule, and so share pages; a large block is an arena of its own. The books are
// private, so no other process can damage them. Little free memory is kept from the kernel.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "transport/node_memory.hpp"

namespace tern::transport {

class SharedHeap;

// Owns its memory.
class SharedBlock {
public:
    SharedBlock() = default;
    SharedBlock(SharedBlock&& other) noexcept { swap(other); }
    SharedBlock& operator=(SharedBlock other) noexcept {
        swap(other);
        return *this;
    }
    ~SharedBlock();

    // What was taken from the heap, of which the caller aligns a part to its needs.
    std::span<std::byte> memory() const { return memory_; }
    Place place_of(const std::byte* address) const { return place_ + (address - memory_.data()); }
    Place place() const { return place_; }

    // Fills it with zeros, without touching the pages of a large one.
    void clear() const;

private:
    friend SharedHeap;

    void swap(SharedBlock& other) noexcept {
        std::swap(heap_, other.heap_);
        std::swap(memory_, other.memory_);
        std::swap(place_, other.place_);
    }

    SharedHeap* heap_ = nullptr;
    std::span<std::byte> memory_;
    Place place_ = 0;
};

class SharedHeap {
public:
    // Of each block's address and size.
    static constexpr Count quantum = false_sharing_distance;
    // A block up to this size lies within one granule.
    static constexpr Count largest_small_block = granule / 2;

    struct Arena {
        Place place;
        Count size;
    };
    using Arenas = std::map<std::byte*, Arena, std::greater<>>;

    // A heap lives as long as the process.
    SharedHeap() : older_(std::exchange(newest_, this)) {}

    SharedBlock allocate(Count bytes);

    // Empty unless all of the bytes lie in this heap.
    std::optional<Place> place_of(const std::byte* address, Count bytes) const;

    static std::optional<Place> place_in_any(const std::byte* address, Count bytes);
    static std::vector<std::span<std::byte>> arenas_of_all();

    const Arenas& arenas() const { return arenas_; }

    // For a forked child, whose arenas are private copies: what it frees stays as it is.
    void disown() { disowned_ = true; }

private:
    friend SharedBlock;
    using FreeExtent = std::map<std::byte*, Count>::iterator;

    std::byte* add_arena(Count size);
    std::byte* take_small(Count size);
    void give_back(std::span<std::byte> memory);
    void add_free(std::byte* address, Count size);
    void remove_free(FreeExtent extent);
    void trim();

    static constinit inline SharedHeap* newest_ = nullptr;
    SharedHeap* older_;
    Arenas arenas_;
    std::multimap<Count, Place> retired_;  // the parts of the file that large blocks have left, by size
    std::map<std::byte*, Count> free_by_address_;
    std::set<std::pair<Count, std::byte*>> free_by_size_;
    Count idle_bytes_ = 0;  // freed since the last trim, and not taken again
    bool disowned_ = false;
};

}  // namespace tern::transport
