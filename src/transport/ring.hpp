// A queue of packets in shared memory, with one reader. Memory that is all zeros is an empty ring.
//
// Every packet takes one cell, the cache line that the reader polls. A short payload lies in the cell too; a longer
// one lies whole in a separate area, where it can never be mistaken for a cell. Writer and reader both work out its
// place there from the sizes of the packets before it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/types.hpp"

namespace tern::transport {

struct alignas(cache_line) Cell {
    std::atomic<std::uint16_t> stamp;  // the packet's number in its ring plus one, written last
    std::uint16_t sequence;            // orders one sender's packets across its lane and the inbox
    std::int32_t sender;
    std::uint16_t size;
    std::uint8_t lane;
    std::uint8_t kind;
    std::uint32_t note;
    std::uint64_t first;
    std::uint64_t second;
    std::byte payload[32];
};
static_assert(sizeof(Cell) == cache_line);

enum class Writers { one, many };

template <std::uint32_t CellCount, std::uint32_t AreaSize, Writers writers>
class Ring {
public:
    // Calls `write(cell, payload)` and publishes the packet, or returns false if there is no room.
    template <class Write>
    [[gnu::always_inline]] bool try_push(std::size_t size, Write&& write) {
        std::uint64_t tail = reserved_.load(std::memory_order_relaxed);
        std::uint64_t next = 0;
        do {
            next = advance(tail, size);
            if (!has_room(next)) [[unlikely]]
                return false;
        } while (!reserve(tail, next));

        Cell& cell = cells_[cells_of(tail) % CellCount];
        write(cell, size <= sizeof cell.payload ? cell.payload : area_ + payload_offset(next, size));
        cell.size = static_cast<std::uint16_t>(size);
        cell.stamp.store(stamp_of(tail), std::memory_order_release);  // pairs with front()
        return true;
    }

    // The oldest packet, or null. Any thread of the reader may ask at any time.
    const Cell* front() const {
        const std::uint64_t head = consumed_.load(std::memory_order_relaxed);
        const Cell& cell = cells_[cells_of(head) % CellCount];
        return cell.stamp.load(std::memory_order_acquire) == stamp_of(head) ? &cell : nullptr;
    }

    // Calls `read(payload)` for the front packet, and gives its room back.
    template <class Read>
    [[gnu::always_inline]] void pop(const Cell& cell, Read&& read) {
        const std::size_t size = cell.size;
        const std::uint64_t next = advance(consumed_.load(std::memory_order_relaxed), size);
        read(std::span(size <= sizeof cell.payload ? cell.payload : area_ + payload_offset(next, size), size));
        consumed_.store(next, std::memory_order_release);  // pairs with has_room()
    }

private:
    static_assert((CellCount & (CellCount - 1)) == 0 && (AreaSize & (AreaSize - 1)) == 0, "counters wrap");

    // A position counts cells in its high half and bytes of the area in its low half, so one atomic holds both.
    static std::uint32_t cells_of(std::uint64_t position) { return static_cast<std::uint32_t>(position >> 32); }
    static std::uint32_t bytes_of(std::uint64_t position) { return static_cast<std::uint32_t>(position); }
    static std::uint16_t stamp_of(std::uint64_t position) { return static_cast<std::uint16_t>(cells_of(position) + 1); }
    static std::uint32_t room_for(std::size_t size) { return static_cast<std::uint32_t>(round_up(size, cache_line)); }

    static std::uint64_t advance(std::uint64_t position, std::size_t size) {
        const std::uint64_t next = position + (std::uint64_t{1} << 32);
        if (size <= sizeof Cell::payload) return next;
        const std::uint32_t until_end = AreaSize - bytes_of(position) % AreaSize;
        const std::uint32_t skipped = room_for(size) > until_end ? until_end : 0;
        return next - bytes_of(next) + static_cast<std::uint32_t>(bytes_of(next) + skipped + room_for(size));
    }

    static std::uint32_t payload_offset(std::uint64_t next, std::size_t size) {
        return (bytes_of(next) - room_for(size)) % AreaSize;
    }

    static bool fits(std::uint64_t tail, std::uint64_t head) {
        // Signed, since a writer's view of the tail may be older than its view of the head.
        return static_cast<std::int32_t>(cells_of(tail) - cells_of(head)) <= std::int32_t{CellCount} &&
               static_cast<std::int32_t>(bytes_of(tail) - bytes_of(head)) <= std::int32_t{AreaSize};
    }

    // Writers look at the reader's cache line only when their own copy of it says that the ring is full.
    bool has_room(std::uint64_t tail) {
        if (fits(tail, known_consumed_.load(std::memory_order_acquire))) [[likely]]
            return true;
        const std::uint64_t head = consumed_.load(std::memory_order_acquire);
        if (!fits(tail, head)) return false;
        known_consumed_.store(head, std::memory_order_release);  // hands what we acquired on to other writers
        return true;
    }

    bool reserve(std::uint64_t& tail, std::uint64_t next) {
        if constexpr (writers == Writers::many)
            return reserved_.compare_exchange_weak(tail, next, std::memory_order_relaxed);
        reserved_.store(next, std::memory_order_relaxed);
        return true;
    }

    alignas(false_sharing_distance) std::atomic<std::uint64_t> reserved_;
    std::atomic<std::uint64_t> known_consumed_;
    alignas(false_sharing_distance) std::atomic<std::uint64_t> consumed_;
    alignas(false_sharing_distance) Cell cells_[CellCount];
    std::byte area_[AreaSize];
};

}  // namespace tern::transport
