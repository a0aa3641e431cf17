// Buffers for payloads, which wander among the ranks of a machine.
//
// A payload in a ring crosses between cores twice: the writer takes each line from the reader's cache, and the reader
// takes it back. A pad stays with the rank that read it, which writes its own next payload there, so in traffic that
// goes both ways a line crosses once. Measured with 32 KiB each way: 2.3 against 2.9 us between near cores, and 3.9
// against 8.3 between far ones. A rank with no pad uses the ring, so nothing ever waits for one.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>

#include "transport/packet.hpp"

namespace tern::transport {

// One rank's share of the pads, in shared memory.
struct PadHome {
    static constexpr int pad_count = 8;

    alignas(false_sharing_distance) std::atomic<std::uint8_t> away;  // a bit for each pad
    alignas(false_sharing_distance) std::byte pads[pad_count][max_payload];
};

// One word, so that it stays in a register. Loading parts that were stored apart would wait for the payload's stores.
enum class Pad : std::uint32_t { none = ~0U };

inline unsigned home_of(Pad pad) { return static_cast<unsigned>(pad) / PadHome::pad_count; }  // a rank's local index
inline unsigned number_of(Pad pad) { return static_cast<unsigned>(pad) % PadHome::pad_count; }

// The pads that this process holds.
class HeldPads {
public:
    // The one that was read last. Only a rank that receives as much as it sends gets pads from its home.
    Pad take(PadHome& own_home, int own_index) {
        if (count_ > 0) return held_[--count_];
        if (allowance_ == 0) return Pad::none;
        --allowance_;
        const unsigned number = std::countr_one(own_home.away.load(std::memory_order_acquire));  // pairs with keep()
        if (number == PadHome::pad_count) return Pad::none;
        own_home.away.fetch_or(1 << number, std::memory_order_relaxed);
        return Pad{own_index * PadHome::pad_count + number};
    }

    // Or sends it home, so that a rank which only receives does not end up with all pads.
    void keep(Pad pad, PadHome& its_home) {
        if (count_ < PadHome::pad_count) {
            held_[count_++] = pad;
        } else {
            its_home.away.fetch_and(~(1 << number_of(pad)), std::memory_order_release);
        }
    }

    void note_payload_without_pad() { allowance_ = std::min(allowance_ + 1, PadHome::pad_count); }

private:
    int count_ = 0;
    int allowance_ = 0;
    Pad held_[PadHome::pad_count]{};
};

}  // namespace tern::transport
