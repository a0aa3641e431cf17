#include "transport/shared_memory.hpp"

#include "launch/job.hpp"
#include "transport/node_memory.hpp"

namespace tern::transport {

void SharedMemory::open() {
    if (own_) return;
    const launch::Job& job = launch::job();
    self_ = {job.id, job.rank};
    mailboxes_ = reinterpret_cast<Mailbox*>(open_node_memory(job.local_size * sizeof(Mailbox)));
    own_index_ = job.local_index;
    own_ = &mailboxes_[own_index_];
}

LocalRoute SharedMemory::route_to(ProcessId process) const {
    const int index = process.job == self_.job ? launch::job().local_index_of(process.rank) : -1;
    return {.mailbox = index < 0 ? nullptr : &mailboxes_[index]};
}

bool SharedMemory::has_packets() const {
    const int lanes = open_lane_count_.load(std::memory_order_acquire);  // pairs with claim_turn()
    for (int i = 0; i < lanes; ++i)
        if (!open_lanes_[i].lane->empty()) return true;
    return !own_->inbox.empty();
}

std::uint64_t SharedMemory::packets_received() const {
    std::uint64_t packets = own_->inbox.packets_popped();
    for (int i = 0; i < open_lane_count_; ++i) packets += open_lanes_[i].lane->packets_popped();
    return packets;
}

// The first packet that bears a lane's number goes through the inbox. It opens the lane at the receiver, after all
// of this sender's earlier packets.
void SharedMemory::work_towards_lane(LocalRoute& route) {
    if (route.lane_number != no_lane) {
        route.lane = &route.mailbox->lanes[route.lane_number];
    } else if (route.small_packets < small_packets_to_earn_a_lane &&
               ++route.small_packets == small_packets_to_earn_a_lane) {
        const int number = route.mailbox->lanes_taken.fetch_add(1, std::memory_order_relaxed);
        if (number < lane_count) route.lane_number = static_cast<std::uint8_t>(number);
    }
}

[[gnu::always_inline]] inline void SharedMemory::deliver(Packet packet, Handler handle) {
    if (packet.header.kind != pad_kind) {
        if (packet.payload.size() > short_payload) pads_.note_payload_without_pad();
        return handle(packet);
    }
    PadSlip slip = 0;
    std::memcpy(&slip, packet.payload.data(), sizeof slip);
    const Pad pad{static_cast<std::uint32_t>(slip >> 32)};
    packet.header.kind = static_cast<std::uint8_t>(slip);
    packet.payload = {memory_of(pad), static_cast<std::uint16_t>(slip >> 8)};
    handle(packet);
    keep(pad);
}

[[gnu::noinline]] bool SharedMemory::read_one(OpenLane& open, Handler handle) {
    const auto read = [&](const Cell& cell, Seal seal, std::span<const std::byte> payload) {
        if (seal.sequence != open.inbox_packets) return false;
        deliver(packet_in(cell, seal, payload), handle);
        return true;
    };
    return open.lane->pop_while<max_payload>(read, [] { return false; });
}

bool SharedMemory::read_inbox(Handler handle) {
    const auto read = [&](const Cell& cell, Seal seal, std::span<const std::byte> payload) {
        if (seal.lane != no_lane && !claim_turn(seal)) return false;
        deliver(packet_in(cell, seal, payload), handle);
        return true;
    };
    if (!own_->inbox.pop_while<max_payload>(read, [] { return false; })) return false;
    if (own_->room_wanted.load(std::memory_order_relaxed)) announce_room();
    return true;
}

// A packet in the inbox must wait while its sender has earlier ones in its lane.
bool SharedMemory::claim_turn(Seal seal) {
    OpenLane*& open = by_number_[seal.lane];
    if (!open) {
        const int count = open_lane_count_.load(std::memory_order_relaxed);
        open = &open_lanes_[count];
        open->lane = &own_->lanes[seal.lane];
        open_lane_count_.store(count + 1, std::memory_order_release);
    }
    if (seal.sequence != static_cast<std::uint16_t>(open->lane->packets_popped())) return false;
    ++open->inbox_packets;
    return true;
}

void SharedMemory::announce_room() {
    own_->room_wanted.exchange(false, std::memory_order_seq_cst);  // pairs with request_room()
    for (int index = 0; index < launch::job().local_size; ++index)
        mailboxes_[index].doorbell.ring_if_waiting_for_room();
}

}  // namespace tern::transport
