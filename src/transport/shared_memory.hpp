// Packets between the ranks of one machine.
//
// Each rank has a mailbox of fixed size, whose pages cost nothing until they are used. Anyone may write to its
// inbox. Its first few frequent senders of small packets also get a lane each, a ring that needs no atomic
// read-modify-write. Each packet of such a sender says how many it has put into the other ring, which keeps
// their order.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>

#include "transport/doorbell.hpp"
#include "transport/packet.hpp"
#include "transport/pads.hpp"
#include "transport/payload_writer.hpp"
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
    PadHome pads;
};

// What a sender knows of one receiver.
struct LocalRoute {
    bool is_in_inbox(const std::byte* payload) const {
        return reinterpret_cast<std::uintptr_t>(payload) - reinterpret_cast<std::uintptr_t>(&mailbox->inbox) <
               sizeof(Inbox);
    }

    Mailbox* mailbox = nullptr;
    Lane* lane = nullptr;
    std::uint16_t inbox_packets = 0;  // since it was given a lane
    std::uint8_t lane_number = no_lane;
    std::uint8_t small_packets = 0;
    PayloadWriter writer;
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
        const Pad pad = size > short_payload ? pads_.take(own_->pads, own_index_) : Pad::none;
        if (pad == Pad::none) return try_send_in_ring(route, header, size, fill);
        const auto fill_pad = [&](std::byte* payload) {
            const PadSlip slip = static_cast<PadSlip>(pad) << 32 | size << 8 | header.kind;
            fill(memory_of(pad));
            std::memcpy(payload, &slip, sizeof slip);
        };
        if (try_send_in_ring(route, {pad_kind, header.note, header.first, header.second}, sizeof(PadSlip), fill_pad))
            return true;
        keep(pad);
        return false;
    }

    // The same, but it also fails if the route has no lane.
    template <class Fill>
    [[gnu::always_inline]] bool try_send_in_lane(LocalRoute& route, const Header& header, std::size_t size,
                                                 Fill&& fill) {
        return likely(route.lane) &&
               try_push(route, *route.lane, {.sequence = route.inbox_packets, .kind = header.kind}, header, size, fill);
    }

    // Hands each ring's short packets to `Receiver::absorb` while that takes them, or else one packet of any kind to
    // `Receiver::handle`. Tells whether there was any.
    template <class Receiver>
    [[gnu::always_inline]] bool poll() {
        bool found = false;
        const int lanes = open_lane_count_.load(std::memory_order_relaxed);
        for (int i = 0; i < lanes; ++i)
            if (!open_lanes_[i].lane->empty()) found |= read_lane<Receiver>(open_lanes_[i]);
        if (!own_->inbox.empty()) found |= read_inbox(Receiver::handle);
        return found;
    }

    // Whether a poll might find something. Needs no lock.
    bool has_packets() const;

    std::uint64_t packets_received() const;

    Doorbell& doorbell() { return own_->doorbell; }

    // Asks the receiver to ring our doorbell when it has made room.
    static void request_room(LocalRoute& route) { route.mailbox->room_wanted.store(true, std::memory_order_seq_cst); }

private:
    struct OpenLane {
        Lane* lane;
        std::uint16_t inbox_packets;
    };

    // What a ring carries in place of a payload that is on a pad: from the top, the pad, the size and the packet's
    // kind.
    using PadSlip = std::uint64_t;

    std::byte* memory_of(Pad pad) const { return mailboxes_[home_of(pad)].pads.pads[number_of(pad)]; }
    void keep(Pad pad) { pads_.keep(pad, mailboxes_[home_of(pad)].pads); }

    template <class Fill>
    [[gnu::always_inline]] bool try_send_in_ring(LocalRoute& route, const Header& header, std::size_t size,
                                                 Fill& fill) {
        const bool small = size <= max_lane_payload;
        if (small && try_send_in_lane(route, header, size, fill)) return true;
        const auto in_lane = static_cast<std::uint16_t>(route.lane ? route.lane->packets_pushed() : 0);
        const Seal seal{.sequence = in_lane, .lane = route.lane_number, .kind = header.kind};
        if (!try_push(route, route.mailbox->inbox, seal, header, size, fill)) return false;
        if (route.lane_number != no_lane) ++route.inbox_packets;
        if (small && !route.lane) work_towards_lane(route);
        return true;
    }

    template <class AnyRing, class Fill>
    [[gnu::always_inline]] bool try_push(LocalRoute& route, AnyRing& ring, Seal seal, const Header& header,
                                         std::size_t size, Fill& fill) {
        const auto write = [&](Cell & cell, std::byte * payload) __attribute__((always_inline)) {
            fill(payload);
            cell.sender = self_.rank;
            cell.note = header.note;
            cell.first = header.first;
            cell.second = header.second;
        };
        if (!ring.try_push(seal, size, write)) [[unlikely]]
            return false;
        route.mailbox->doorbell.ring();
        return true;
    }

    Packet packet_in(const Cell& cell, Seal seal, std::span<const std::byte> payload) const {
        return {{seal.kind, cell.note, cell.first, cell.second}, {self_.job, cell.sender}, payload};
    }

    template <class Receiver>
    [[gnu::noinline, gnu::flatten]] bool read_lane(OpenLane& open) {
        const std::uint16_t turn = open.inbox_packets;
        const auto absorb = [&](const Cell& cell, Seal seal, std::span<const std::byte> payload) {
            return likely(seal.sequence == turn) && Receiver::absorb(packet_in(cell, seal, payload));
        };
        return open.lane->pop_while<short_payload>(absorb, Receiver::is_hungry) || read_one(open, Receiver::handle);
    }

    void deliver(Packet packet, Handler handle);
    bool read_one(OpenLane& open, Handler handle);
    bool read_inbox(Handler handle);
    static void work_towards_lane(LocalRoute& route);
    bool claim_turn(Seal seal);
    void announce_room();

    ProcessId self_;
    Mailbox* mailboxes_ = nullptr;
    Mailbox* own_ = nullptr;
    int own_index_ = 0;
    std::atomic<int> open_lane_count_ = 0;
    OpenLane open_lanes_[lane_count]{};
    OpenLane* by_number_[lane_count]{};
    HeldPads pads_;
};

}  // namespace tern::transport
