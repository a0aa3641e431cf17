// Packets between the ranks of one machine, on one shard.
//
// Anyone may write to a rank's inbox. Its frequent senders of small packets also take a lane each, a ring that needs
// no atomic read-modify-write. Each packet of such a sender says how many it has put into the other ring, which keeps
// their order. When lanes are scarce, the receiver recalls those that have fallen idle.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>

#include "base/list.hpp"
#include "transport/inbox_reader.hpp"
#include "transport/payload_writer.hpp"

namespace tern::transport {

// What a sender knows of one receiver. The link is for the list of routes that have a lane.
struct LocalRoute : Link<> {
    bool is_in_inbox(const std::byte* payload) const {
        return reinterpret_cast<std::uintptr_t>(payload) - reinterpret_cast<std::uintptr_t>(inbox) < sizeof(Inbox);
    }

    Lane* lane = nullptr;
    Doorbell* doorbell = nullptr;
    Doorbell::Listeners listeners = 0;
    std::uint16_t inbox_packets = 0;  // since it took its lane
    std::uint8_t lane_number = no_lane;
    std::uint8_t small_packets = 0;
    Mailbox* mailbox = nullptr;
    Inbox* inbox = nullptr;
    Place inbox_place = 0;
    PayloadWriter writer;
    PeerMemory memory;
};

class SharedMemory {
public:
    // These map the machine's mailboxes, which stay mapped, since MPI can be started again.
    void open_first();
    void open(int shard, const SharedMemory& first);

    // The mailbox is null if the process is not a rank of this job on this machine.
    LocalRoute route_to(ProcessId process) const;

    // Calls `fill(payload)` and sends the packet, or returns false if the receiver has no room.
    template <class Fill>
    [[gnu::always_inline]] bool try_send(LocalRoute& route, const Header& header, std::size_t size, Fill&& fill) {
        const BounceBuffer buffer =
            size > short_payload ? bounce_buffers_.take(own_->bounce_buffers, own_index_) : BounceBuffer::none;
        if (buffer == BounceBuffer::none) return try_send_in_ring(route, header, size, fill);
        const auto fill_buffer = [&](std::byte* payload) {
            const BounceSlip slip = static_cast<BounceSlip>(buffer) << 32 | size << 8 | header.kind;
            fill(memory_of(buffer));
            std::memcpy(payload, &slip, sizeof slip);
        };
        const Header slip_header{bounce_kind, header.note, header.first, header.second};
        if (try_send_in_ring(route, slip_header, sizeof(BounceSlip), fill_buffer)) return true;
        keep(buffer);
        return false;
    }

    // The same, but it also fails if the route has no lane.
    template <class Fill>
    [[gnu::always_inline]] bool try_send_in_lane(LocalRoute& route, const Header& header, std::size_t size,
                                                 Fill&& fill) {
        return likely(route.lane) &&
               try_push(route, *route.lane, {.sequence = route.inbox_packets, .kind = header.kind}, header, size, fill);
    }

    // Hands each lane's short packets to `receiver.absorb` while that takes them, or else one packet of any kind to
    // `receiver.handle`. Tells whether there was any.
    template <class Receiver>
    [[gnu::always_inline]] bool poll(Receiver& receiver) {
        bool found = false;
        const int lanes = open_lane_count_.load(std::memory_order_relaxed);
        for (int i = 0; i < lanes; ++i)
            if (!open_lanes_[i].lane->empty()) found |= read_lane(open_lanes_[i], receiver);
        if (inbox_.may_have_packets()) found |= read_inbox(Handler::of(receiver));
        return found;
    }

    // Whether a poll might find something. Needs no lock.
    bool has_packets() const;

    // For a rank with nothing to do. Tells whether to call again soon.
    bool step_over_stopped_writer(Nanoseconds now);

    std::uint64_t packets_received() const { return inbox_packets_ + lane_packets_received(); }
    std::uint64_t lane_packets_received() const;

    Doorbell& doorbell() { return first_mailboxes_[own_index_].doorbell; }
    Doorbell& doorbell_of(int local_index) { return first_mailboxes_[local_index].doorbell; }
    const Mailbox* own_mailbox() const { return own_; }
    Exposure& exposure(std::uint32_t index) { return own_->exposures[index]; }

    // Asks the receiver to ring our doorbell when it has made room.
    static void request_room(LocalRoute& route) { route.mailbox->room_wanted.store(true, std::memory_order_seq_cst); }

private:
    // The transport's own kinds of packet.
    static constexpr std::uint8_t bounce_kind = 0xff, lane_recall_kind = 0xfe, lane_return_kind = 0xfd;

    struct OpenLane {
        Lane* lane;
        std::uint16_t inbox_packets;
        int sender;                   // its rank, or -1 while the lane is free
        std::uint32_t packets_known;  // at the last review
    };

    // What a ring carries in place of a payload that is in a bounce buffer: from the top, the buffer, the size and the
    // packet's kind.
    using BounceSlip = std::uint64_t;

    BounceHome& home(BounceBuffer buffer) const { return mailboxes_[home_of(buffer)].bounce_buffers; }
    std::byte* memory_of(BounceBuffer buffer) const { return home(buffer).buffers[number_of(buffer)]; }
    void keep(BounceBuffer buffer) { bounce_buffers_.keep(buffer, home(buffer)); }

    template <class Fill>
    [[gnu::always_inline]] bool try_send_in_ring(LocalRoute& route, const Header& header, std::size_t size,
                                                 Fill& fill) {
        const bool small = size <= max_lane_payload;
        if (small && try_send_in_lane(route, header, size, fill)) return true;
        if (!try_send_in_inbox(route, header, size, fill)) return false;
        if (small && !route.lane) work_towards_lane(route);
        return true;
    }

    template <class Fill>
    [[gnu::always_inline]] bool try_send_in_inbox(LocalRoute& route, const Header& header, std::size_t size,
                                                  Fill& fill) {
        const std::uint32_t in_lane =
            route.lane_number == no_lane ? 0 : route.mailbox->lanes[route.lane_number].packets_pushed();
        const Seal seal{
            .sequence = static_cast<std::uint16_t>(in_lane), .lane = route.lane_number, .kind = header.kind};
        while (!try_push(route, *route.inbox, seal, header, size, fill))
            if (!follow_inbox(route)) return false;
        ++route.inbox_packets;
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
        route.doorbell->ring(route.listeners);
        return true;
    }

    Packet packet_in(const Cell& cell, Seal seal, std::span<const std::byte> payload) const {
        return {{seal.kind, cell.note, cell.first, cell.second}, {self_.job, cell.sender}, payload};
    }

    template <class Receiver>
    [[gnu::noinline, gnu::flatten]] bool read_lane(OpenLane& open, Receiver& receiver) {
        const std::uint16_t turn = open.inbox_packets;
        const auto absorb = [&](const Cell& cell, Seal seal, std::span<const std::byte> payload) {
            return likely(seal.sequence == turn) && receiver.absorb(packet_in(cell, seal, payload));
        };
        return open.lane->pop_while<short_payload>(absorb, [&] { return receiver.is_hungry(); }) ||
               read_one(open, Handler::of(receiver));
    }

    void attach(int shard, Mailbox* mailboxes, Mailbox* first_mailboxes);
    void deliver(Packet packet, Handler handle);
    bool read_one(OpenLane& open, Handler handle);
    bool read_inbox(Handler handle);
    static bool follow_inbox(LocalRoute& route);
    void announce_room();

    // In lanes.cpp.
    void work_towards_lane(LocalRoute& route);
    bool claim_turn(Seal seal, int sender);
    void note_packet_without_lane();
    void return_lane(const Packet& recall);
    void free_lane(const Packet& returned);
    bool try_send_word(LocalRoute& route, std::uint8_t kind, std::uint64_t word);

    ProcessId self_;
    std::atomic<int> open_lane_count_ = 0;
    InboxReader inbox_;
    OpenLane open_lanes_[lane_count]{};
    OpenLane* by_number_[lane_count]{};
    Mailbox* mailboxes_ = nullptr;
    Mailbox* first_mailboxes_ = nullptr;
    Mailbox* own_ = nullptr;
    int own_index_ = 0;
    int shard_ = 0;
    HeldBounceBuffers bounce_buffers_;
    List<LocalRoute> routes_with_lane_;
    std::uint64_t inbox_packets_ = 0;
    int packets_without_lane_ = 0;  // since the last review
};

}  // namespace tern::transport
