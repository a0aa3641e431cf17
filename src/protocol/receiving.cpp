#include "protocol/receiving.hpp"

#include <algorithm>
#include <cstring>

#include "base/streaming_copy.hpp"
#include "protocol/device_transfer.hpp"
#include "protocol/flow_control.hpp"
#include "protocol/rendezvous.hpp"
#include "protocol/sending.hpp"

namespace tern {
namespace {

// A message this long would only push everything else out of a core's share of the cache.
constexpr Count least_uncached_message = 8_MiB;

[[gnu::noinline]] void keep_message(Shard& shard, Message& message) {
    shard.unexpected.push(message);
    count_unexpected(shard, message);
    engine.tell_observers(&TransferObserver::arrived_unexpected, message);
    signal_waiters(shard.index());  // they may be probing
}

[[gnu::cold, gnu::noinline]] void report_truncation(Request& receive) {
    const Status& status = receive.status;
    receive.set_error(
        {ErrorClass::truncate, fmt::format("the message from rank {} (tag {}) has {} bytes, but the buffer holds {}",
                                           status.source, status.tag, receive.length, status.bytes)});
}

void match(Request& receive, const Arrival& arrival) {
    if (unlikely(receive.is_interrupted)) receive.set_interrupted(false);
    engine.tell_observers(&TransferObserver::matched, receive, arrival);
    receive.length = arrival.length;
    receive.note = arrival.note;
    receive.status = {arrival.envelope.source, arrival.envelope.tag,
                      std::min(arrival.length, receive.buffer().bytes())};
    if (receive.status.bytes < arrival.length) report_truncation(receive);
}

void start_filling(Request& receive, const Arrival& arrival, std::span<const std::byte> head) {
    match(receive, arrival);
    if (arrival.send != 0) return answer_announcement(receive, arrival, head);
    store_piece(receive, 0, head);
    receive.complete();
}

[[gnu::flatten]] void handle_eager(Shard& shard, const transport::Packet& packet) {
    const auto size = static_cast<Count>(packet.payload.size());
    match_or_keep(shard, {envelope_of(packet.header), size, packet.sender, packet.header.note}, packet.payload);
}

void look_for_receive(Peer& sender) {
    Assembly& whole = *sender.assembly;
    if (whole.receive) return;
    whole.receive = sender.shard.posted.take(whole.envelope);
    if (!whole.receive) return;
    match(*whole.receive, whole);
    whole.receive->peer = &sender;
    whole.receive->phase = Phase::filling;
    whole.receive->rendezvous = {};
    if (!whole.kept) return;
    store_piece(*whole.receive, 0, whole.kept->head().first(whole.moved));
    Message::destroy(*whole.kept);
}

void handle_eager_opening(Shard& shard, const transport::Packet& packet) {
    Peer& sender = shard.peer(packet.sender);
    Count length = 0;
    if (packet.payload.size() != sizeof length || sender.assembly) return;
    std::memcpy(&length, packet.payload.data(), sizeof length);
    if (length <= 0 || length > eager_limit) return;
    sender.assembly = new Assembly{{envelope_of(packet.header), length, packet.sender, packet.header.note}};
    look_for_receive(sender);
}

// Until a receive turns up, the pieces are kept. The message then counts as arriving with its last one.
void handle_eager_piece(Shard& shard, const transport::Packet& packet) {
    Peer& sender = shard.peer(packet.sender);
    const std::span<const std::byte> piece = packet.payload;
    const Count size = std::ssize(piece);
    if (!sender.assembly || size > sender.assembly->length - sender.assembly->moved) return;
    look_for_receive(sender);
    Assembly& whole = *sender.assembly;
    if (whole.receive) {
        store_piece(*whole.receive, whole.moved, piece);
    } else {
        if (!whole.kept) whole.kept = &Message::create(whole, whole.length);
        copy_bytes(whole.kept->room() + whole.moved, piece.data(), size);
    }
    if ((whole.moved += size) < whole.length) return;
    const std::unique_ptr<Assembly> finished(std::exchange(sender.assembly, nullptr));
    whole.receive ? whole.receive->complete() : keep_message(shard, *whole.kept);
}

}  // namespace

void install_protocols() {
    engine.set_handler(PacketKind::eager, handle_eager);
    engine.set_handler(PacketKind::eager_opening, handle_eager_opening);
    engine.set_handler(PacketKind::eager_piece, handle_eager_piece);
    install_rendezvous();
    install_flow_control();
}

void match_or_keep(Shard& shard, const Arrival& arrival, std::span<const std::byte> head) {
    if (Request* receive = shard.posted.take(arrival.envelope)) return start_filling(*receive, arrival, head);
    Message& message = Message::create(arrival, head.size());
    copy_bytes(message.room(), head.data(), head.size());
    keep_message(shard, message);
}

void store_piece(Request& receive, Count offset, std::span<const std::byte> piece) {
    const Count size = std::min(static_cast<Count>(piece.size()), receive.status.bytes - offset);
    if (size <= 0) return;
    if (receive.sink) return receive.sink->consume(offset, piece.first(size));
    const Buffer buffer = receive.buffer();
    if (!buffer.contiguous()) return buffer.unpack(offset, piece.first(size));
    if (receive.status.bytes >= least_uncached_message)
        return streaming_copy(buffer.data() + offset, piece.data(), size);
    copy_bytes(buffer.data() + offset, piece.data(), size);
}

void free_message(Shard& shard, Message& message) {
    discount_unexpected(shard, message);
    Message::destroy(message);
}

void receive_message(Request& receive, Message& message) {
    Shard& shard = Shard::of(receive);
    start_filling(receive, message, message.head());
    free_message(shard, message);
}

void begin_any_receive(Request& receive) {
    Shard& shard = Shard::of(receive);
    if (gpu::may_have_driver()) prepare_for_device(receive);
    if (engine.is_observed()) {
        receive.has_extras = true;  // which keeps its message off the fast path
        engine.tell_observers(&TransferObserver::receiving, receive);
    }
    Message* message = shard.unexpected.find(receive.envelope);
    if (!message) return shard.posted.push(receive);
    shard.unexpected.remove(*message);
    receive_message(receive, *message);
}

void cancel_receive(Request& receive) {
    if (receive.phase != Phase::posted) return;
    Shard::of(receive).posted.remove(receive);
    receive.set_interrupted(false);
    receive.status = {.cancelled = true};
    engine.tell_observers(&TransferObserver::cancelled, receive);
    receive.complete();
}

void discard_messages(Shard& shard, ContextId context) {
    while (Message* message = shard.unexpected.find({context, any_source, any_tag})) {
        if (before_discarding) before_discarding(*message);
        engine.tell_observers(&TransferObserver::discarding, *message);
        if (message->send != 0) shard.peer(message->sender).discarded_sends.push_back(message->send);
        shard.unexpected.remove(*message);
        free_message(shard, *message);
    }
}

}  // namespace tern
