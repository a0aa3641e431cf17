// The receiving half of the protocol.
#include <algorithm>
#include <bit>
#include <cstring>

#include "launch/heap.hpp"
#include "p2p/group.hpp"
#include "p2p/notice.hpp"
#include "p2p/protocol.hpp"
#include "p2p/task.hpp"

namespace tern {
namespace {

// Senders are paused while unexpected messages take more than this, and until they take half as much.
constexpr std::size_t unexpected_limit = 32_MiB;
constexpr std::size_t index_bytes_per_message = 128;

constinit std::size_t unexpected_bytes = 0;
constinit bool any_peer_paused = false;

std::size_t memory_for(const Message& message) { return sizeof message + message.head_size; }

[[gnu::cold]] void pause_sender(Peer& sender) {
    if (std::exchange(sender.paused_by_us, true)) return;
    any_peer_paused = true;
    send_control(sender, PacketKind::pause);
}

[[gnu::cold]] void resume_senders() {
    any_peer_paused = false;
    peers.for_each([](Peer& peer) {
        if (std::exchange(peer.paused_by_us, false)) send_control(peer, PacketKind::resume);
    });
}

void keep_message(const Arrival& arrival, std::span<const std::byte> head) {
    if (arrival.envelope.context == notice_context) return take_notice(arrival.sender, head);
    auto* message = new (pool.allocate(sizeof(Message) + head.size())) Message{{}, arrival, nullptr, head.size()};
    copy_bytes(reinterpret_cast<std::byte*>(message + 1), head.data(), head.size());
    unexpected_messages.push(*message);
    unexpected_bytes += memory_for(*message) + index_bytes_per_message;
    if (unexpected_bytes > unexpected_limit) pause_sender(peers[arrival.sender]);
    tell_observers(&TransferObserver::arrived_unexpected, *message);
    signal_waiters();  // they may be probing
}

void free_message(Message& message) {
    unexpected_bytes -= memory_for(message) + index_bytes_per_message;
    pool.deallocate(&message, memory_for(message));
    if (any_peer_paused && unexpected_bytes < unexpected_limit / 2) resume_senders();
}

[[gnu::cold]] void report_truncation(Request& receive) {
    const Status& status = receive.status;
    receive.set_error(
        {ErrorClass::truncate, fmt::format("the message from rank {} (tag {}) has {} bytes, but the buffer holds {}",
                                           status.source, status.tag, receive.length, status.bytes)});
}

// What lies past the end of the buffer is dropped.
void store_piece(Request& receive, Count offset, std::span<const std::byte> piece) {
    const Count size = std::min(static_cast<Count>(piece.size()), receive.status.bytes - offset);
    if (size <= 0) return;
    if (receive.sink) return receive.sink->consume(offset, piece.first(size));
    receive.buffer().unpack(offset, piece.first(size));
}

// A message to our own rank needs no packets once both buffers are known.
bool try_copy_directly(Request& receive, const Arrival& arrival) {
    if (receive.sink || arrival.sender != this_process()) return false;
    Request& send = *Request::find(arrival.offer);
    copy(send.buffer(), receive.buffer());
    receive.moved = send.moved = send.length;
    return true;
}

transport::BulkTicket try_receive_in_bulk(Request& receive, const Arrival& arrival) {
    if (!receive.peer->route.remote || !arrival.contiguous || !receive.buffer().contiguous() || receive.sink ||
        receive.status.bytes < receive.length)
        return transport::BulkTicket::none;
    return transport::wire.receive_bulk(receive.peer->route, rest_of(receive), completion_of(receive));
}

void start_filling(Request& receive, const Arrival& arrival, std::span<const std::byte> head) {
    tell_observers(&TransferObserver::matched, receive, arrival);
    receive.length = arrival.length;
    receive.note = arrival.note;
    receive.status = {arrival.envelope.source, arrival.envelope.tag,
                      std::min(arrival.length, receive.buffer().bytes())};
    if (receive.status.bytes < arrival.length) report_truncation(receive);
    if (arrival.offer == 0) {
        store_piece(receive, 0, head);
        return receive.complete();
    }
    receive.peer = &peers[arrival.sender];
    receive.partner = arrival.offer;
    receive.moved = static_cast<Count>(head.size());
    if (receive.moved == receive.length) {
        store_piece(receive, 0, head);
        send_accept(receive);
    } else if (try_copy_directly(receive, arrival)) {
        send_accept(receive);
    } else {
        send_accept(receive, try_receive_in_bulk(receive, arrival));  // first, so that the sender works while we copy
        store_piece(receive, 0, head);
    }
}

void handle_arrival(Request* receive, const Arrival& arrival, std::span<const std::byte> head) {
    receive ? start_filling(*receive, arrival, head) : keep_message(arrival, head);
}

void handle_offer(const transport::Packet& packet) {
    OfferTrailer trailer{};
    if (packet.payload.size() < sizeof trailer) return;
    const auto head = packet.payload.first(packet.payload.size() - sizeof trailer);
    std::memcpy(&trailer, head.data() + head.size(), sizeof trailer);
    const Arrival arrival{envelope_of(packet.header), trailer.length, packet.sender,
                          packet.header.note,         trailer.send,   trailer.contiguous != 0};
    if (arrival.length >= static_cast<Count>(head.size()))
        handle_arrival(posted_receives.take(arrival.envelope), arrival, head);
}

void handle_data(const transport::Packet& packet) {
    Request* receive = Request::find(static_cast<Slot>(packet.header.first));
    if (!receive || receive->phase != Phase::filling || receive->peer->process != packet.sender) return;
    store_piece(*receive, receive->moved, packet.payload);
    receive->moved += static_cast<Count>(packet.payload.size());
    if (receive->moved >= receive->length) receive->complete();
}

void handle_revoke(const transport::Packet& packet) {
    const auto send = static_cast<Slot>(packet.header.first);
    Message* message = unexpected_messages.find_offer(packet.sender, send);
    if (!message) return;  // it has been matched, and the sender will hear of that
    unexpected_messages.remove(*message);
    free_message(*message);
    send_control(peers[packet.sender], PacketKind::revoked, send);
}

void handle_flow_control(const transport::Packet& packet) {
    Peer& peer = peers[packet.sender];
    peer.has_paused_us = PacketKind{packet.header.kind} == PacketKind::pause;
    peer.quick_sends = 0;
}

// The common case: an eager message that fits the plain receive which it has matched.
bool fits_plainly(const transport::Packet& packet, const Request& receive) {
    return !receive.has_extras && receive.buffer().contiguous() &&
           static_cast<Count>(packet.payload.size()) <= receive.buffer().bytes();
}

[[gnu::always_inline]] inline void fill_plainly(Request& receive, const transport::Packet& packet) {
    const Envelope envelope = envelope_of(packet.header);
    const auto size = static_cast<Count>(packet.payload.size());
    std::byte* data = receive.buffer().data();
    receive.length = size;
    receive.note = packet.header.note;
    receive.status = {envelope.source, envelope.tag, size};
    copy_bytes(data, packet.payload.data(), size);
    receive.complete();
}

void handle_eager(const transport::Packet& packet) {
    const Envelope envelope = envelope_of(packet.header);
    Request* receive = posted_receives.take(envelope);
    if (receive && fits_plainly(packet, *receive)) return fill_plainly(*receive, packet);
    const auto size = static_cast<Count>(packet.payload.size());
    handle_arrival(receive, {envelope, size, packet.sender, packet.header.note, 0}, packet.payload);
}

void handle_packet(const transport::Packet& packet) {
    switch (PacketKind{packet.header.kind}) {
        case PacketKind::eager: return handle_eager(packet);
        case PacketKind::offer: return handle_offer(packet);
        case PacketKind::data: return handle_data(packet);
        case PacketKind::revoke: return handle_revoke(packet);
        case PacketKind::accept:
        case PacketKind::revoked: return handle_answer(packet);
        case PacketKind::pause:
        case PacketKind::resume: return handle_flow_control(packet);
        case PacketKind::census: return tool::handle_census_packet(packet);
    }
}

struct PacketReceiver {
    static constexpr transport::Handler handle = handle_packet;

    static bool absorb(const transport::Packet& packet) {
        Request* receive = posted_receives.oldest_unless_indexed();
        if (PacketKind{packet.header.kind} != PacketKind::eager || !receive ||
            !receive->envelope.accepts(envelope_of(packet.header)) || !fits_plainly(packet, *receive)) [[unlikely]]
            return false;
        posted_receives.pop_oldest();
        fill_plainly(*receive, packet);
        return true;
    }

    static bool is_hungry() { return posted_receives.oldest_unless_indexed() != nullptr; }
};

// Polls for try_quick_receives().
struct QuickReceiver {
    static constinit inline ShortMessages* expected = nullptr;

    static bool take(const Envelope& envelope, std::uint32_t note, std::span<const std::byte> payload) {
        ShortMessages& wanted = *expected;
        if (envelope.context != wanted.context || envelope.tag != wanted.tag || note != wanted.note ||
            payload.size() != wanted.size)
            return false;
        for (std::uint32_t rest = wanted.missing; rest != 0; rest &= rest - 1) {
            const int index = std::countr_zero(rest);
            if (wanted.sources[index] != envelope.source) continue;
            wanted.missing &= ~(1U << index);
            copy_bytes(wanted.places + index * payload.size(), payload.data(), payload.size());
            return true;
        }
        return false;
    }

    // Returns false if a message is there but is not as expected.
    [[gnu::noinline]] static bool take_from_queue() {
        for (std::uint32_t rest = expected->missing; rest != 0; rest &= rest - 1) {
            const int source = expected->sources[std::countr_zero(rest)];
            Message* message = unexpected_messages.find({expected->context, source, expected->tag});
            if (!message) continue;
            if (message->offer != 0 || !take(message->envelope, message->note, message->head())) return false;
            unexpected_messages.remove(*message);
            free_message(*message);
        }
        return true;
    }

    static bool absorb(const transport::Packet& packet) {
        return PacketKind{packet.header.kind} == PacketKind::eager &&
               take(envelope_of(packet.header), packet.header.note, packet.payload);
    }

    [[gnu::noinline]] static void handle(const transport::Packet& packet) {
        if (!absorb(packet)) handle_packet(packet);
    }

    static bool is_hungry() { return false; }
};

// Polls for try_quick_receive(). Once a message has had to be queued, later ones must not overtake it.
struct DirectReceiver {
    static constinit inline Envelope pattern{};
    static constinit inline std::byte* data = nullptr;
    static constinit inline Count room = -1;  // negative when the message has come
    static constinit inline Status* status = nullptr;

    static bool absorb(const transport::Packet& packet) {
        const Envelope envelope = envelope_of(packet.header);
        const auto size = static_cast<Count>(packet.payload.size());
        if (PacketKind{packet.header.kind} != PacketKind::eager || size > room || !pattern.accepts(envelope) ||
            unexpected_messages.size() > 0) [[unlikely]]
            return false;
        copy_bytes(data, packet.payload.data(), size);
        *status = {envelope.source, envelope.tag, size};
        room = -1;
        return true;
    }

    [[gnu::noinline]] static void handle(const transport::Packet& packet) {
        if (!absorb(packet)) handle_packet(packet);
    }

    static bool is_hungry() { return false; }
};

// Polls for as long as the cost of a request would count: a microsecond or two, or a few passes through the scheduler.
// The lock is kept throughout, and nothing else advances, so this ends as soon as there is other work.
template <class Receiver, class Condition>
void poll_briefly_until(Condition done) {
    constexpr int most_polls = 400, polls_per_yield = 50;
    for (int polls = 0; !done() && polls < most_polls; ++polls) {
        if (!core_lock.biased_to_caller() || !peers_with_output.empty() || !ready_tasks.empty()) return;
        if (transport::wire.poll<Receiver>() || !ranks_outnumber_cores) continue;
        if (!try_yield()) return;
        polls += polls_per_yield;
    }
}

}  // namespace

[[gnu::flatten]] bool try_quick_receive(const Envelope& pattern, const Buffer& buffer, Status& status) {
    if (unexpected_messages.size() > 0 || !posted_receives.empty() || !transfer_observers.empty() ||
        !buffer.contiguous())
        return false;
    launch::heap.tend();
    DirectReceiver::pattern = pattern;
    DirectReceiver::data = buffer.data();
    DirectReceiver::room = buffer.bytes();
    DirectReceiver::status = &status;
    poll_briefly_until<DirectReceiver>([] { return DirectReceiver::room < 0 || unexpected_messages.size() > 0; });
    return DirectReceiver::room < 0;
}

[[gnu::flatten]] void try_quick_receives(ShortMessages& messages) {
    if (!transfer_observers.empty()) return;
    QuickReceiver::expected = &messages;
    if (unexpected_messages.size() > 0 && !QuickReceiver::take_from_queue()) return;
    poll_briefly_until<QuickReceiver>([&] { return messages.missing == 0; });
}

void receive_message(Request& receive, Message& message) {
    start_filling(receive, message, message.head());
    free_message(message);
}

void begin_any_receive(Request& receive) {
    if (!transfer_observers.empty()) [[unlikely]]
        observe_receive(receive);
    Message* message = unexpected_messages.find(receive.envelope);
    if (!message) return posted_receives.push(receive);
    unexpected_messages.remove(*message);
    receive_message(receive, *message);
}

void cancel_receive(Request& receive) {
    if (receive.phase != Phase::posted) return;
    posted_receives.remove(receive);
    receive.status = {.cancelled = true};
    receive.complete();
}

bool receive_packets() { return transport::wire.poll<PacketReceiver>(); }

void discard_messages(ContextId context) {
    while (Message* message = unexpected_messages.find({context, any_source, any_tag})) {
        tell_observers(&TransferObserver::discarding, *message);
        unexpected_messages.remove(*message);
        free_message(*message);
    }
}

}  // namespace tern
