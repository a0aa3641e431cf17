#include "transport/fabric/sender.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "launch/machine.hpp"

namespace tern::transport::fabric {
namespace {

// With more in use, a peer gets one to post and one to fill. So ranks that take nothing never use up another's.
constexpr std::size_t freely_shared_frames = 128;
constexpr std::size_t frames_kept = 256;
constexpr std::size_t frames_per_block = 8;

// A burst is a run of packets to one peer with no poll between them, in which the program takes less time to make
// the next packet than TCP takes to send one.
constexpr Nanoseconds longest_gap_in_burst = 2'000;
constexpr unsigned packets_before_gathering = 3;
constexpr std::size_t largest_gathered_frame = 4_KiB;  // at its first packet

// Each repeat doubles the interval, up to 64 rounds.
constexpr int most_doublings = 6;

std::byte* extend(FrameBuffer& buffer, std::size_t size) {
    const std::size_t used = buffer.bytes.size();
    buffer.bytes = {buffer.bytes.data(), used + size};
    return buffer.bytes.data() + used;
}

// Padding must not carry what an earlier frame left in the buffer.
std::byte* extend_padded(FrameBuffer& buffer, std::size_t size) {
    std::byte* place = extend(buffer, padded(size));
    std::memset(place + padded(size) - padded(1), 0, padded(1));
    return place;
}

}  // namespace

Sender::Sender(Endpoint& endpoint, const Contact& self, Faults& faults)
    : endpoint_(endpoint),
      faults_(faults),
      self_(self),
      introduction_(self.encode()),
      pool_(endpoint, max_frame_size, frames_per_block, FI_SEND) {
    if (!pool_.reserve()) fail(ErrorClass::other, "{} cannot register buffers to send from", endpoint.name());
}

std::byte* Sender::begin_packet(Connection& connection, const Header& header, std::size_t size) {
    const std::size_t needed = sizeof(PacketHeader) + size;
    if (connection.filling && connection.filling->bytes.size() + padded(needed) > max_frame_size &&
        !try_post(connection))
        return nullptr;
    if (!connection.filling) {
        if (connection.frames_unacknowledged() >= frame_window) return nullptr;
        FrameBuffer* buffer = start_frame(connection);
        if (!buffer) return nullptr;
        buffer->has_packets = true;
        buffer->introduces = connection.next_to_send == 0 || !connection.settled;
        if (buffer->introduces)
            std::memcpy(extend_padded(*buffer, introduction_.size()), introduction_.data(), introduction_.size());
        connection.filling = buffer;
    }
    if (!is_optional(header.kind)) {
        connection.filling->needed |= header.kind != receipt_kind;
    } else if (header.kind != dispensable_kind) {
        connection.filling->watched = true;
        connection.receipt = Receipt::due;
    }
    return write_packet_header(extend_padded(*connection.filling, needed), header, size);
}

void Sender::end_packet(Connection& connection) {
    if (continues_burst(connection) || !try_post(connection)) list(connection);
}

bool Sender::continues_burst(Connection& connection) {
    if (std::exchange(connection.burst_epoch, epoch_) != epoch_) connection.burst_length = 0;
    if (++connection.burst_length <= packets_before_gathering) return false;
    if (connection.filling->bytes.size() > largest_gathered_frame) return false;
    if (monotonic_time() - last_post_ <= longest_gap_in_burst) return true;
    connection.burst_length = 1;
    return false;
}

void Sender::request_header(Connection& connection) {
    if (!connection.has_address()) return;
    connection.header_due = true;
    list(connection);
}

bool Sender::flush() {
    bool sent = false;
    for (Connection *connection = waiting_.first(), *next; connection; connection = next) {
        next = List<Connection>::after(*connection);
        if (connection->filling || connection->header_due) {
            if (!try_post(*connection)) continue;
            sent = true;
        }
        waiting_.remove(*connection);
        connection->listed = false;
    }
    return sent;
}

void Sender::repeat_kept(Connection& connection) {
    if (connection.kept.empty() || ++connection.rounds_since_repeat <= 1 << connection.repeats) return;
    connection.rounds_since_repeat = 0;
    for (const Connection::FrameCopy& copy : connection.kept) {
        FrameBuffer* buffer = may_post_to(connection) ? start_frame(connection) : nullptr;
        if (!buffer) break;
        buffer->bytes = {buffer->bytes.data(), copy.bytes.size()};
        std::memcpy(buffer->bytes.data(), copy.bytes.data(), copy.bytes.size());
        buffer->needed = connection.last_needed.has_value();
        if (!try_send(*buffer)) {
            pool_.give_back(*buffer);
            break;
        }
        if (!connection.settled) break;  // the peer may just be stopped, and one frame is enough to ask
    }
    connection.repeats = std::min(connection.repeats + 1, most_doublings);
}

// An adapter tells nobody that an injected frame has failed, but the next frame on that connection fails with it.
void Sender::follow_injections(Connection& connection) {
    if (connection.last_was_injected && connection.last_needed && !endpoint_.provider().uses_sockets())
        request_header(connection);
}

void Sender::give_up(Connection& connection) {
    connection.whereabouts = Connection::Whereabouts::ended;
    // Of other frames nothing is known: they may have arrived, and their acknowledgement not.
    connection.missed_data |=
        (connection.send_error != 0 && connection.last_needed && connection.kept.empty()) || connection.has_bulk();
    connection.kept = {};
    connection.last_needed.reset();
    connection.acknowledged_by_peer = connection.next_to_send;
    discard_waiting(connection);
}

void Sender::lose(Connection& connection) {
    give_up(connection);
    connection.missed_data = false;
    posted_ -= connection.frames_posted;
    posted_to_lost_ += std::exchange(connection.frames_posted, 0);
}

void Sender::discard_waiting(Connection& connection) {
    if (FrameBuffer* buffer = std::exchange(connection.filling, nullptr)) {
        connection.missed_data |= buffer->needed;
        pool_.give_back(*buffer);
    }
    connection.header_due = false;
    has_lost_data_ |= connection.missed_data;
}

void Sender::completed(FrameBuffer& buffer) {
    if (buffer.destination->is_lost) {
        --posted_to_lost_;
    } else {
        --posted_;
        --buffer.destination->frames_posted;
    }
    pool_.give_back(buffer);
}

void Sender::release_spare_buffers() { pool_.shrink_to(frames_kept); }

FrameBuffer* Sender::start_frame(Connection& connection) {
    FrameBuffer* buffer = pool_.take();
    if (!buffer) return nullptr;
    buffer->kind = Work::Kind::outgoing_frame;
    buffer->destination = &connection;
    buffer->has_packets = buffer->introduces = buffer->needed = buffer->watched = false;
    buffer->bytes = {buffer->bytes.data(), sizeof(FrameHeader)};
    return buffer;
}

// Posts the frame that is being filled, or else one without packets.
bool Sender::try_post(Connection& connection) {
    if (connection.has_ended()) {
        discard_waiting(connection);
        return true;
    }
    if (!may_post_to(connection)) return false;
    FrameBuffer* buffer = connection.filling ? connection.filling : start_frame(connection);
    if (!buffer) return false;
    const FrameHeader header{connection.contact.key,
                             self_.process,
                             connection.next_to_send,
                             connection.next_to_handle,
                             static_cast<std::uint16_t>(buffer->introduces ? introduction_.size() : 0),
                             leaving,
                             connection.is_namesake};
    std::memcpy(buffer->bytes.data(), &header, sizeof header);
    const bool injects = may_inject(*buffer);
    if (!(injects ? try_inject(*buffer) : try_send(*buffer))) {
        if (!buffer->has_packets) pool_.give_back(*buffer);
        return false;
    }
    if (buffer->needed) connection.last_needed = connection.next_to_send;
    if (buffer->has_packets) {
        if (!connection.settled)
            connection.kept.push_back({connection.next_to_send, {buffer->bytes.begin(), buffer->bytes.end()}});
        ++connection.next_to_send;
    }
    connection.knows_we_leave = leaving;
    connection.filling = nullptr;
    connection.header_due = connection.peer_waits = false;
    connection.acknowledged_to_peer = connection.next_to_handle;
    last_post_ = monotonic_time();
    // Its failure stands for that of the injected frames before it.
    if (std::exchange(connection.last_was_injected, injects) && !endpoint_.provider().uses_sockets())
        buffer->needed = connection.last_needed.has_value();
    has_injected_ |= injects;
    if (injects) pool_.give_back(*buffer);
    return true;
}

// Not where a completion matters: it tells that a new connection has failed, and that last words have left.
bool Sender::may_inject(const FrameBuffer& buffer) const {
    const Connection& connection = *buffer.destination;
    return buffer.has_packets && !buffer.watched && connection.settled && !leaving && !connection.left_before &&
           connection.frames_posted == 0 && endpoint_.may_inject(buffer.bytes.size(), connection.address);
}

bool Sender::may_post_to(const Connection& connection) const {
    const bool is_scarce = pool_.in_use() >= freely_shared_frames + posted_to_lost_;
    return connection.frames_posted < (is_scarce ? 1 : most_frames_posted_to_peer) && !connection.has_fault;
}

bool Sender::try_inject(FrameBuffer& buffer) {
    Connection& peer = *buffer.destination;
    return faults_.attempt(peer, [&] { return endpoint_.try_inject(buffer.bytes, peer.address); });
}

bool Sender::try_send(FrameBuffer& buffer) {
    Connection& peer = *buffer.destination;
    if (!peer.settled) launch::plug_standard_streams();  // the provider may open a socket
    if (!faults_.attempt(peer, [&] { return endpoint_.try_send(buffer, peer.address); })) return false;
    ++posted_;
    ++peer.frames_posted;
    return true;
}

void Sender::list(Connection& connection) {
    if (!std::exchange(connection.listed, true)) waiting_.push_back(connection);
}

}  // namespace tern::transport::fabric
