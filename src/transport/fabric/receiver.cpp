#include "transport/fabric/receiver.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "launch/client.hpp"

namespace tern::transport::fabric {
namespace {

constexpr std::size_t most_incoming_frames = 32;
// More than the socket buffers of a TCP connection hold, on which programs for other MPIs count.
constexpr std::size_t most_bytes_aside = 16_MiB;

auto find_early(Connection& connection, FrameNumber number) {
    return std::find_if(connection.early.begin(), connection.early.end(),
                        [&](const Connection::FrameCopy& frame) { return frame.number == number; });
}

bool within_window(const Connection& connection, FrameNumber number) {
    return static_cast<FrameNumber>(number - connection.next_to_handle) < frame_window;
}

// Headers can complete out of order, so what one says may be stale.
void take_news(Connection& connection, const Frame& frame) {
    const FrameHeader& header = frame.header;
    const auto ahead = [&](FrameNumber number) -> FrameNumber { return number - connection.acknowledged_by_peer; };
    if (ahead(header.acknowledged) <= ahead(connection.next_to_send)) {
        if (connection.last_needed && ahead(*connection.last_needed) < ahead(header.acknowledged))
            connection.last_needed.reset();
        if (ahead(header.acknowledged) > 0) {
            std::erase_if(connection.kept, [&](const Connection::FrameCopy& copy) {
                return ahead(copy.number) < ahead(header.acknowledged);
            });
            connection.settled = true;
            connection.repeats = 0;
        }
        connection.acknowledged_by_peer = header.acknowledged;
    }
    connection.heard = true;
    if (!connection.has_ended()) connection.whereabouts = Connection::Whereabouts::assumed_in_mpi;
    const FrameNumber following = header.number + (frame.packets.empty() ? 0 : 1);
    if (header.leaving && (within_window(connection, following) || within_window(connection, following - 1)))
        connection.left_before = following;
}

}  // namespace

Receiver::Receiver(Endpoint& endpoint, Directory& directory, Sender& sender)
    : endpoint_(endpoint),
      directory_(directory),
      sender_(sender),
      buffer_count_(buffer_count(endpoint)),
      pool_(endpoint, max_frame_size, buffer_count_, FI_RECV) {
    if (!pool_.reserve()) fail(ErrorClass::other, "{} cannot register buffers to receive into", endpoint.name());
    post_buffers();
}

std::size_t Receiver::buffer_count(const Endpoint& endpoint) {
    return std::clamp<std::size_t>(endpoint.max_receives() / 2, 1, most_incoming_frames);
}

void Receiver::post_buffers() {
    while (pool_.in_use() < buffer_count_) {
        FrameBuffer& buffer = *pool_.take();
        buffer.kind = Work::Kind::incoming_frame;
        if (!endpoint_.try_receive(buffer)) return pool_.give_back(buffer);
    }
}

// A receive that failed is dropped too: a stranger can cause that, and a sender of ours learns of it itself.
void Receiver::completed(FrameBuffer& buffer, Handler deliver) {
    pool_.give_back(buffer);
    if (buffer.error != 0 || buffer.received > buffer.bytes.size()) return;
    const std::optional<Frame> frame = Frame::parse(buffer.bytes.first(buffer.received), directory_.self().key);
    Connection* connection = frame ? directory_.sender_of(*frame) : nullptr;
    if (!connection || connection->is_lost) return;
    if (connection->is_namesake) return sender_.request_header(*connection);
    if (frame->header.id_taken && !connection->settled) return take_refusal(*connection);
    take_news(*connection, *frame);
    if (!frame->packets.empty()) {
        // The sender keeps its first frames, and repeats them, until it has an answer.
        if (!frame->contact.empty() || !within_window(*connection, frame->header.number))
            sender_.request_header(*connection);
        accept(*connection, *frame, deliver);
    }
    if (connection->acknowledgements_owed() >= frame_window / 2 || (connection->peer_waits && connection->left_before))
        sender_.request_header(*connection);
}

void Receiver::take_refusal(Connection& connection) {
    if (connection.has_ended()) return;
    const ProcessId self = directory_.self().process;
    launch::print_message(
        fmt::format("tern: rank {}: job {:08x} refuses this one, as it has met another job that drew the id {:08x}; "
                    "start this job again",
                    self.rank, connection.contact.process.job, self.job));
    sender_.give_up(connection);
}

bool Receiver::may_set_aside() const { return bytes_aside_ < most_bytes_aside; }

void Receiver::deliver_set_aside(Handler deliver) {
    bytes_aside_ = 0;
    for (const Packets& packets : std::exchange(aside_, {}))
        for (std::span<const std::byte> rest = packets.bytes; const auto packet = take_packet(rest, packets.sender);)
            hand_on(*packet, deliver);
}

void Receiver::hand_on(const Packet& packet, Handler deliver) {
    if (packet.header.kind == receipt_kind) return;
    ++packets_received_;
    deliver(packet);
}

void Receiver::accept(Connection& connection, const Frame& frame, Handler deliver) {
    const FrameNumber number = frame.header.number;
    if (number != connection.next_to_handle) {
        if (within_window(connection, number) && find_early(connection, number) == connection.early.end())
            connection.early.push_back({number, {frame.packets.begin(), frame.packets.end()}});
        return;
    }
    if (!connection.has_address()) return;  // a first frame must say how to answer
    handle_in_turn(connection, frame.packets, deliver);
    for (;;) {
        const auto next = find_early(connection, connection.next_to_handle);
        if (next == connection.early.end()) return;
        const std::vector<std::byte> packets = std::move(next->bytes);
        connection.early.erase(next);
        handle_in_turn(connection, packets, deliver);
    }
}

void Receiver::handle_in_turn(Connection& connection, std::span<const std::byte> packets, Handler deliver) {
    if (connection.left_before == connection.next_to_handle) connection.left_before.reset();
    ++connection.next_to_handle;
    connection.settled = true;
    connection.may_be_gone = false;
    if (!deliver) {
        aside_.push_back({connection.contact.process, {packets.begin(), packets.end()}});
        bytes_aside_ += sizeof(Packets) + packets.size();
    }
    while (const std::optional<Packet> packet = take_packet(packets, connection.contact.process)) {
        connection.peer_waits |= packet->header.kind != dispensable_kind;
        connection.traffic_balance -= packet->header.kind < dispensable_kind;
        if (deliver) hand_on(*packet, deliver);
    }
}

}  // namespace tern::transport::fabric
