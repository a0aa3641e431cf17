// Packets between the ranks of one machine.
//
// Each rank has a mailbox of fixed size, whose pages cost nothing until they are used. Anyone may write to its
// inbox. Its first few frequent senders of small packets also get a lane each, a ring that needs no atomic
// read-modify-write. A sender with a lane numbers its packets, so that they keep their order across both rings.
#pragma once

#include <atomic>
#include <cstdint>

#include "transport/doorbell.hpp"
#include "transport/packet.hpp"
#include "transport/ring.hpp"

namespace tern::transport {

using Inbox = Ring<512, 256_KiB, Writers::many>;
using Lane = Ring<128, 16_KiB, Writers::one>;

inline constexpr int lane_count = 16;  // every poll looks at each lane in use
inline constexpr std::uint8_t no_lane = 0xff;
inline constexpr std::size_t max_lane_payload = 1_KiB;
inline constexpr int small_packets_to_earn_a_lane = 24;

struct alignas(4_KiB) Mailbox {
    Doorbell doorbell;
    std::atomic<bool> room_wanted;  // a sender sleeps because the inbox is full
    std::atomic<int> lanes_taken;
    Inbox inbox;
    Lane lanes[lane_count];
};

// What a sender knows of one receiver.
struct LocalRoute {
    Mailbox* mailbox = nullptr;
    Lane* lane = nullptr;
    std::uint16_t sequence = 0;
    std::uint8_t lane_number = no_lane;
    std::uint8_t small_packets = 0;
};

class SharedMemory {
public:
    // Maps the machine's mailboxes. They stay mapped, since MPI can be started again.
    void open();

    // The mailbox is null if the process is not a rank of this job on this machine.
    LocalRoute route_to(ProcessId process) const;

    // Calls `fill(payload)` and sends the packet, or returns false if the receiver has no room.
    template <class Fill>
    [[gnu::always_inline]] bool try_send(LocalRoute& route, const Header& header, std::size_t size, Fill&& fill) {
        const auto write = [&](Cell & cell, std::byte * payload) __attribute__((always_inline)) {
            fill(payload);
            cell.sequence = route.sequence++;
            cell.sender = self_.rank;
            cell.lane = route.lane_number;
            cell.kind = header.kind;
            cell.note = header.note;
            cell.first = header.first;
            cell.second = header.second;
        };
        const bool small = size <= max_lane_payload;
        if (!(small && route.lane && route.lane->try_push(size, write))) [[unlikely]] {
            if (!route.mailbox->inbox.try_push(size, write)) return false;
            if (small && !route.lane) work_towards_lane(route);
        }
        route.mailbox->doorbell.ring();
        return true;
    }

    // Hands at most one packet from each ring to `deliver`, and tells whether there was any. A look at the next
    // cell could cost a cache miss just when the caller has what it waited for.
    template <class Deliver>
    [[gnu::always_inline]] bool poll(Deliver&& deliver) {
        bool found = false;
        const int lanes = open_lane_count_.load(std::memory_order_relaxed);
        for (int i = 0; i < lanes; ++i) {
            OpenLane& open = open_lanes_[i];
            const Cell* cell = open.lane->front();
            if (!cell || cell->sequence != open.expected) continue;
            ++open.expected;
            take(*open.lane, *cell, deliver);
            found = true;
        }
        if (const Cell* cell = own_->inbox.front(); cell && (cell->lane == no_lane || claim_turn(*cell))) {
            take(own_->inbox, *cell, deliver);
            if (own_->room_wanted.load(std::memory_order_relaxed)) [[unlikely]]
                announce_room();
            found = true;
        }
        return found;
    }

    // Whether a poll might find something. Needs no lock.
    bool has_packets() const;

    Doorbell& doorbell() { return own_->doorbell; }

    // Asks the receiver to ring our doorbell when it has made room.
    static void request_room(LocalRoute& route) { route.mailbox->room_wanted.store(true, std::memory_order_seq_cst); }

private:
    struct OpenLane {
        Lane* lane;
        std::uint16_t expected;
    };

    template <class AnyRing, class Deliver>
    [[gnu::always_inline]] void take(AnyRing& ring, const Cell& cell, Deliver& deliver) {
        ring.pop(
            cell, [&](std::span<const std::byte> payload) __attribute__((always_inline)) {
                deliver(Packet{{cell.kind, cell.note, cell.first, cell.second}, {self_.job, cell.sender}, payload});
            });
    }

    static void work_towards_lane(LocalRoute& route);
    bool claim_turn(const Cell& cell);
    void announce_room();

    ProcessId self_;
    Mailbox* mailboxes_ = nullptr;
    Mailbox* own_ = nullptr;
    std::atomic<int> open_lane_count_ = 0;
    OpenLane open_lanes_[lane_count]{};
    OpenLane* by_number_[lane_count]{};
};

}  // namespace tern::transport
