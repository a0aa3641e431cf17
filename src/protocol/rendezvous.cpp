#include "protocol/rendezvous.hpp"

#include <algorithm>
#include <cstring>

#include "engine/outbox.hpp"
#include "protocol/device_transfer.hpp"
#include "protocol/receiving.hpp"
#include "protocol/sending.hpp"
#include "transport/shared_heap.hpp"

namespace tern {
namespace {

using transport::BulkTicket;
using transport::Exposure;
using transport::Packet;
using transport::RegistrationId;
using transport::RemoteBuffer;

// This much fits in an announcement's cell, and costs a short-of-room receiver no more than the envelope does.
constexpr Count head_while_paused = 16;
// A sender that is inside MPI sends a piece every microsecond or two. One that has begun is waited for through an
// interrupt, since two cores copy faster than one.
constexpr Nanoseconds longest_wait_for_start = 5'000;
constexpr Nanoseconds longest_stall = 20'000;
// One that waits in a call only lacks a core, unless that lasts longer than a time slice.
constexpr Nanoseconds longest_stall_of_waiter = 10'000'000;
// One get takes some 50 microseconds, during which nothing else moves.
constexpr Count longest_get = 512_KiB;
constexpr Slot first_send_slot = 1;
// In place of the offset of a piece.
constexpr std::uint64_t failure_of_sender = ~std::uint64_t{0};

// It follows the data, which so stays aligned.
struct Trailer {
    static constexpr std::uint32_t serials = (1U << 29) - 1;

    Count length;
    Slot send;
    std::uint32_t serial : 29;
    std::uint32_t is_contiguous : 1;
    std::uint32_t is_gettable : 1;
    std::uint32_t is_shared_region : 1;
};

// What a transfer has left to move. Its buffer must be contiguous.
std::span<std::byte> rest_of(const Request& transfer) {
    return {transfer.buffer().data() + transfer.moved, static_cast<std::size_t>(transfer.length - transfer.moved)};
}

// The sender's side.

Exposure& exposure_of(const Request& send) { return send.peer->shard.transport.exposure(send.rendezvous.send); }

// Null unless the packet's sender is the receiver of a send with this slot.
Request* send_named(Shard& shard, const Packet& packet) {
    auto* send = static_cast<Request*>(shard.sends_in_rendezvous.find(static_cast<Slot>(packet.header.first)));
    return send && send->peer->process == packet.sender ? send : nullptr;
}

void deregister(Request& send) {
    if (is_registered(send)) send.peer->shard.transport.deregister(std::exchange(send.rendezvous.registration, {}));
}

// No further packet can name the send.
void end_rendezvous(Request& send) {
    deregister(send);
    send.peer->shard.sends_in_rendezvous.erase(send.rendezvous.send, first_send_slot);
    send.rendezvous.serial = 0;
}

std::uint32_t expose(Request& send, const Exposure::Source& source) {
    Shard& shard = send.peer->shard;
    send.rendezvous.serial = shard.last_serial = shard.last_serial % Trailer::serials + 1;
    exposure_of(send).open(send.rendezvous.serial, source);
    return send.rendezvous.serial;
}

bool try_announce_from_host(Request& send) {
    Shard& shard = send.peer->shard;
    const Buffer buffer = send.buffer();
    Request::Rendezvous& ids = send.rendezvous;
    struct {
        RemoteBuffer source;  // in place of the head, if it is registered
        Trailer trailer;
    } words{{}, {send.length, ids.send, 0, buffer.contiguous() && !send.device}};
    const bool is_worth_a_get = send.length > eager_limit && buffer.contiguous();
    if (is_worth_a_get && send.peer->route.remote) {
        const auto [id, source] = shard.transport.register_memory(rest_of(send), transport::RemoteAccess::read);
        ids.registration = id;
        words.source = source;
        words.trailer.is_gettable = is_registered(send);
    } else if (is_worth_a_get && ids.send < transport::exposure_count) {
        const transport::Place place = transport::SharedHeap::place_in_any(buffer.data(), send.length).value_or(0);
        words.trailer.serial = expose(send, {reinterpret_cast<Aint>(buffer.data()), place});
        words.trailer.is_gettable = place != 0;
    }
    const bool is_bare = is_registered(send) || (send.peer->has_paused_us && send.length > head_while_paused);
    return try_send_bytes(send, make_header(PacketKind::ready_to_send, send.envelope, send.note),
                          is_bare ? 0 : std::min(send.length, longest_piece),
                          std::as_bytes(std::span(&words, 1)).subspan(is_registered(send) ? 0 : sizeof words.source));
}

// No data goes with the announcement, as the receiver may not need any on the host.
[[gnu::cold, gnu::noinline]] bool try_announce_from_device(Request& send) {
    const std::optional<gpu::SharedRegion>& shared = DeviceSend::of(send).shared();
    const bool is_shared = shared && send.rendezvous.send < transport::exposure_count;
    const struct {
        gpu::SharedRegion source;
        Trailer trailer;
    } words{shared.value_or(gpu::SharedRegion{}),
            {send.length, send.rendezvous.send, is_shared ? expose(send, {}) : 0, false, false, is_shared}};
    return try_send_bytes(send, make_header(PacketKind::ready_to_send, send.envelope, send.note), 0,
                          std::as_bytes(std::span(&words, 1)).subspan(is_shared ? 0 : sizeof words.source));
}

// Fails the receive too, which would otherwise wait for ever.
[[gnu::cold]] Step report_failure(Request& send) {
    const std::string_view cause = send.error->what();
    const Request::Rendezvous& ids = send.rendezvous;
    if (!try_send_bytes(send, make_header(PacketKind::data, ids.receive, failure_of_sender, ids.send), 0,
                        std::as_bytes(std::span(cause))))
        return Step::blocked;
    end_rendezvous(send);
    send.phase = Phase::complete;
    return Step::finished;
}

// A receiver that has closed the exposure is waited for, even if all pieces have left.
Step stream_piece(Request& send) {
    if (unlikely(send.device != nullptr) && !DeviceSend::of(send).try_fetch_piece(send)) return report_failure(send);
    const Request::Rendezvous& ids = send.rendezvous;
    if (ids.serial == 0 || exposure_of(send).is_open(ids.serial)) {
        const transport::Header header = make_header(PacketKind::data, ids.receive, send.moved, ids.send);
        if (!try_send_bytes(send, header, std::min(send.length - send.moved, longest_piece))) return Step::blocked;
        if (send.moved < send.length) return Step::advanced;
        if (try_withdraw_buffer(send)) {
            end_rendezvous(send);
            send.phase = Phase::complete;
            return Step::finished;
        }
    }
    send.phase = Phase::exposed;
    return Step::finished;
}

void handle_clear_to_send(Shard& shard, const Packet& packet) {
    Request* send = send_named(shard, packet);
    const auto offset = static_cast<Count>(packet.header.second);
    if (!send || offset < 0 || offset >= send->length) return;
    if (kind_of(packet) == PacketKind::resend) {
        send->rendezvous.serial = 0;
        send->peer->gets_from_us = false;
    } else if (send->phase != Phase::announced) {
        return;
    }
    deregister(*send);
    send->moved = offset;
    send->rendezvous.receive = static_cast<Slot>(packet.header.first >> 32);
    if (const BulkTicket ticket{packet.header.note}; ticket != BulkTicket::none) {
        if (!send->peer->route.remote || !send->buffer().contiguous() || send->phase != Phase::announced) return;
        end_rendezvous(*send);
        send->phase = Phase::in_bulk;
        return shard.transport.send_bulk(send->peer->route, ticket, rest_of(*send), completion_of(*send));
    }
    send->step = stream_piece;
    if (std::exchange(send->phase, Phase::streaming) != Phase::streaming) start_stream(*send);
}

void handle_done_or_cancelled(Shard& shard, const Packet& packet) {
    Request* send = send_named(shard, packet);
    if (!send) return;
    if (const auto withdrawn = static_cast<RegistrationId>(packet.header.second); withdrawn != RegistrationId::none) {
        if (withdrawn == send->rendezvous.registration) deregister(*send);
        return signal_waiters(shard.index());
    }
    if (send->phase == Phase::streaming) send->peer->streams.remove(*send);
    if (packet.header.note != 0) send->peer->gets_from_us = true;
    send->status.cancelled = kind_of(packet) == PacketKind::cancelled && !send->error;
    end_rendezvous(*send);
    send->complete();
}

// The same packet also answers a sender that has only asked for its buffer back.
void handle_cancelled(Shard& shard, const Packet& packet) {
    const Request* send = send_named(shard, packet);
    if (send && packet.header.second == 0) engine.tell_observers(&TransferObserver::cancelled, *send);
    handle_done_or_cancelled(shard, packet);
}

// The receiver's side.

Exposure& senders_exposure(const Request& receive) {
    return receive.peer->route.local.mailbox->exposures[receive.rendezvous.send];
}

void ask_for_rest(Request& receive, PacketKind kind, BulkTicket ticket = BulkTicket::none) {
    receive.phase = ticket == BulkTicket::none ? Phase::filling : Phase::in_bulk;
    const std::uint64_t ids = std::uint64_t{receive.slot()} << 32 | receive.rendezvous.send;
    send_packet_and_forget(*receive.peer, make_header(kind, ids, receive.moved, static_cast<std::uint32_t>(ticket)));
}

Step send_done(Request& receive) {
    const bool can_get = receive.peer->route.local.memory.has_been_accessed();
    if (!try_send_header(*receive.peer, make_header(PacketKind::done, receive.rendezvous.send, 0, can_get)))
        return Step::blocked;
    receive.phase = Phase::complete;
    return Step::finished;
}

// The receive completes only when its sender has been told, so that the program cannot leave with that unsaid.
void finish_with_done(Request& receive) {
    if (has_failed(receive.peer->process)) return receive.fail_with(failure_of(receive.peer->process));
    receive.phase = Phase::answering;
    receive.step = send_done;
    send_in_order(receive);
}

bool try_get(Request& receive, Count size) try {
    const Exposure::Source& source = senders_exposure(receive).source();
    const Count offset = receive.moved;
    if (source.place != 0) {
        transport::view_in_pieces(source.place + offset, size, [&](Count at, std::span<const std::byte> piece) {
            store_piece(receive, offset + at, piece);
            receive.moved = offset + at + std::ssize(piece);
        });
        return true;
    }
    const bool is_direct = receive.buffer().contiguous() && !receive.sink;
    const auto stage = is_direct ? nullptr : std::make_unique_for_overwrite<std::byte[]>(size);
    const std::span<std::byte> piece(is_direct ? receive.buffer().data() + offset : stage.get(), size);
    if (!receive.peer->route.local.memory.read(source.address + offset, piece)) return false;
    if (!is_direct) store_piece(receive, offset, piece);
    receive.moved += size;
    return true;
} catch (const std::exception&) {  // no memory or no room for a mapping
    return false;
}

Step get_piece(Request& receive) {
    const Count size = std::min(receive.status.bytes - receive.moved, longest_get);
    if (size <= 0) {
        finish_with_done(receive);
    } else if (try_get(receive, size)) {
        return Step::advanced;
    } else {
        ask_for_rest(receive, PacketKind::resend);
    }
    return Step::handed_on;
}

// Fails if the sender has finished, or has taken its buffer back.
bool try_start_getting(Request& receive) {
    if (!senders_exposure(receive).try_close(std::exchange(receive.rendezvous.serial, 0))) return false;
    ++receive.peer->shard.counts.gets;
    receive.phase = Phase::getting;
    receive.step = get_piece;
    start_stream_in_front(receive);
    return true;
}

bool has_stalled(const Request& receive, Nanoseconds now) {
    const Nanoseconds stall = now - receive.rendezvous.last_seen;
    if (stall < (receive.moved > longest_piece ? longest_stall : longest_wait_for_start)) return false;
    return stall >= longest_stall_of_waiter || !receive.peer->route.local.doorbell->has_waiters();
}

Stall hurry_receives(Shard& shard, Nanoseconds now) {
    Stall stall = Stall::none;
    for (Request *receive = shard.receives_that_may_get.first(), *next; receive; receive = next) {
        next = List<Request>::after(*receive);
        Request::Rendezvous& state = receive->rendezvous;
        if (std::exchange(state.moved_then, receive->moved) != receive->moved) state.last_seen = now;
        if (!has_stalled(*receive, now)) {
            stall = std::max(stall, Stall::suspected);
            continue;
        }
        shard.receives_that_may_get.remove(*receive);
        if (!receive->peer->route.local.memory.is_accessible()) state.serial = 0;
        if (state.serial != 0 && try_start_getting(*receive)) stall = Stall::resolved;
    }
    return stall;
}

// A message to our own rank needs no packets once both buffers are known.
bool try_copy_directly(Request& receive, const Arrival& arrival) {
    if (arrival.sender != this_process()) return false;
    const auto& send = *static_cast<Request*>(receive.peer->shard.sends_in_rendezvous.find(arrival.send));
    if (receive.sink || send.device) return try_copy_from_device(receive, send);
    copy(send.buffer(), receive.buffer());
    return true;
}

[[gnu::cold, gnu::noinline]] void answer_shared_region(Request& receive, std::span<const std::byte> head) {
    const std::uint32_t serial = std::exchange(receive.rendezvous.serial, 0);
    gpu::SharedRegion source{};
    receive.moved = 0;
    if (!receive.device || serial == 0 || head.size() != sizeof source || !senders_exposure(receive).try_close(serial))
        return ask_for_rest(receive, PacketKind::clear_to_send);
    std::memcpy(&source, head.data(), sizeof source);
    if (!try_copy_from_device(receive, source)) return ask_for_rest(receive, PacketKind::resend);
    ++receive.peer->shard.counts.gets;
    finish_with_done(receive);
}

bool takes_bulk(const Request& receive) { return receive.buffer().contiguous() && !receive.sink; }

bool try_get_by_rdma(Request& receive, RemoteBuffer source) {
    const transport::Callback done{[](void* request) { finish_with_done(*static_cast<Request*>(request)); }, &receive};
    if (!source || !takes_bulk(receive) || receive.status.bytes == 0 ||
        !receive.peer->shard.transport.try_access(receive.peer->route, transport::OneSided::get,
                                                  rest_of(receive).first(receive.status.bytes), source, done))
        return false;
    ++receive.peer->shard.counts.gets;
    receive.phase = Phase::in_bulk;
    return true;
}

bool is_being_read(Shard& shard, ProcessId sender, Slot send) {
    for (Slot slot = Request::predefined_slots; slot < Request::slot_count(); ++slot) {
        const Request& receive = *Request::in_slot(slot);
        if (&receive.pool() == &shard && receive.phase == Phase::in_bulk && receive.peer->process == sender &&
            receive.rendezvous.send == send)
            return true;
    }
    return false;
}

BulkTicket try_receive_in_bulk(Request& receive, const Arrival& arrival) {
    if (!receive.peer->route.remote || !arrival.is_contiguous || !takes_bulk(receive) ||
        receive.status.bytes < receive.length)
        return BulkTicket::none;
    return receive.peer->shard.transport.receive_bulk(receive.peer->route, rest_of(receive), completion_of(receive));
}

void handle_ready_to_send(Shard& shard, const Packet& packet) {
    Trailer trailer{};
    if (packet.payload.size() < sizeof trailer) return;
    const auto head = packet.payload.first(packet.payload.size() - sizeof trailer);
    std::memcpy(&trailer, head.data() + head.size(), sizeof trailer);
    if (trailer.length < std::ssize(head) || trailer.send == 0) return;
    match_or_keep(shard,
                  {envelope_of(packet.header), trailer.length, packet.sender, packet.header.note, trailer.send,
                   trailer.serial, trailer.is_contiguous != 0, trailer.is_gettable != 0, trailer.is_shared_region != 0},
                  head);
}

[[gnu::cold]] void fail_with_sender(Request& receive, std::span<const std::byte> cause) {
    if (receive.phase != Phase::filling || receive.rendezvous.serial != 0) return;
    const std::string_view text(reinterpret_cast<const char*>(cause.data()), cause.size());
    receive.set_error(
        {ErrorClass::other, fmt::format("rank {} could not read its send buffer: {}", receive.status.source, text)});
    receive.complete();
}

// Pieces that the receiver has got for itself meanwhile are dropped. They cannot be taken for those of a later send
// with the same slot, whose announcement comes after them.
void handle_data(Shard& shard, const Packet& packet) {
    Request* receive = Request::in_slot(static_cast<Slot>(packet.header.first));
    if (!receive || &receive->pool() != &shard ||
        (receive->phase != Phase::filling && receive->phase != Phase::getting))
        return;
    if (receive->peer->process != packet.sender || packet.header.note == 0 ||
        receive->rendezvous.send != packet.header.note)
        return;
    if (packet.header.second == failure_of_sender) return fail_with_sender(*receive, packet.payload);
    if (static_cast<Count>(packet.header.second) != receive->moved) return;
    store_piece(*receive, receive->moved, packet.payload);
    receive->moved += std::ssize(packet.payload);
    if (receive->moved < receive->length || receive->phase == Phase::getting) return;
    if (receive->rendezvous.serial != 0) shard.receives_that_may_get.remove(*receive);
    receive->complete();
}

// Its context has failed at the sender, which cancels all of them. If this process has not heard of that yet, a later
// message must not be received in the place of the cancelled one.
[[gnu::cold]] void discard_all_like(const Envelope& envelope, Peer& sender) {
    Shard& shard = sender.shard;
    while (Message* message = shard.unexpected.find({envelope.context, envelope.source, any_tag})) {
        engine.tell_observers(&TransferObserver::discarding, *message);
        if (message->send != 0) sender.discarded_sends.push_back(message->send);
        shard.unexpected.remove(*message);
        free_message(shard, *message);
    }
}

void handle_cancel(Shard& shard, const Packet& packet) {
    const auto send = static_cast<Slot>(packet.header.first);
    Message* message = send == 0 ? nullptr : shard.unexpected.find_announced(packet.sender, send);
    if (packet.header.second != 0) {
        if (message && message->head_size == sizeof(RemoteBuffer)) new (message->room()) RemoteBuffer;
        if (message || !is_being_read(shard, packet.sender, send))
            send_packet_and_forget(shard.peer(packet.sender),
                                   make_header(PacketKind::cancelled, send, packet.header.second));
        return;
    }
    Peer& sender = shard.peer(packet.sender);
    if (message) {
        const Envelope envelope = message->envelope;
        shard.unexpected.remove(*message);
        free_message(shard, *message);
        if (packet.header.note != 0) discard_all_like(envelope, sender);
    } else if (std::erase(sender.discarded_sends, send) == 0) {
        return;  // it has been matched, and the sender will hear of that
    }
    send_packet_and_forget(sender, make_header(PacketKind::cancelled, send));
}

}  // namespace

void install_rendezvous() {
    engine.set_handler(PacketKind::ready_to_send, handle_ready_to_send);
    engine.set_handler(PacketKind::clear_to_send, handle_clear_to_send);
    engine.set_handler(PacketKind::resend, handle_clear_to_send);
    engine.set_handler(PacketKind::data, handle_data);
    engine.set_handler(PacketKind::done, handle_done_or_cancelled);
    engine.set_handler(PacketKind::cancel, handle_cancel);
    engine.set_handler(PacketKind::cancelled, handle_cancelled);
    engine.hooks.hurry_receives = hurry_receives;
}

Step announce(Request& send) {
    send.rendezvous.send = send.peer->shard.sends_in_rendezvous.insert(&send, first_send_slot);
    const bool is_on_device = unlikely(send.device != nullptr) && send.length > eager_limit;
    if (!(is_on_device ? try_announce_from_device(send) : try_announce_from_host(send))) {
        end_rendezvous(send);
        return Step::blocked;
    }
    send.phase = Phase::announced;
    return Step::finished;
}

void ask_to_cancel(Request& send) {
    send_packet_and_forget(*send.peer, make_header(PacketKind::cancel, send.rendezvous.send, 0, send.error != nullptr));
}

bool is_registered(const Request& send) { return send.rendezvous.registration != RegistrationId::none; }

void ask_for_buffer_back(Request& send) {
    const auto registration = static_cast<std::uint64_t>(send.rendezvous.registration);
    send_packet_and_forget(*send.peer, make_header(PacketKind::cancel, send.rendezvous.send, registration));
}

bool try_withdraw_buffer(Request& send) {
    assert(!is_registered(send));
    if (send.rendezvous.serial != 0 && !exposure_of(send).try_close(send.rendezvous.serial)) return false;
    send.rendezvous.serial = 0;
    return true;
}

void hand_over_to_copy(Request& send) {
    assert(send.phase == Phase::announced && send.rendezvous.serial == 0);
    Shard& shard = send.peer->shard;
    Request& heir = shard.create_request(Phase::announced);
    heir.peer = send.peer;
    heir.envelope = send.envelope;
    heir.note = send.note;
    heir.synchronous = false;
    heir.set_buffer(send.buffer());
    heir.length = send.length;
    heir.moved = send.moved;
    heir.rendezvous = send.rendezvous;
    heir.target = send.target;
    if (send.device) heir.set_device(std::move(send.device));
    copy_send_buffer(heir);
    heir.continue_in_background();
    heir.detach();
    shard.sends_in_rendezvous.assign(heir.rendezvous.send, &heir, first_send_slot);
    send.complete();
}

[[gnu::noinline]] void answer_announcement(Request& receive, const Arrival& arrival, std::span<const std::byte> head) {
    Shard& shard = Shard::of(receive);
    receive.peer = &shard.peer(arrival.sender);
    if (has_failed(arrival.sender)) return receive.fail_with(failure_of(arrival.sender));  // after a matched probe
    RemoteBuffer source;
    if (receive.peer->route.remote && arrival.is_gettable && head.size() == sizeof source)
        std::memcpy(&source, std::exchange(head, {}).data(), sizeof source);
    receive.moved = std::ssize(head);
    const bool is_exposed = !receive.peer->route.remote && arrival.send < transport::exposure_count;
    receive.rendezvous = {.send = arrival.send, .serial = is_exposed ? arrival.serial : 0, .moved_then = receive.moved};
    if (arrival.is_shared_region) return answer_shared_region(receive, head);
    if (receive.moved == receive.length) {
        store_piece(receive, 0, head);
        return finish_with_done(receive);
    }
    if (try_copy_directly(receive, arrival)) return finish_with_done(receive);
    if (try_get_by_rdma(receive, source)) return;
    if (!(arrival.is_gettable && receive.rendezvous.serial != 0 && try_start_getting(receive))) {
        ask_for_rest(receive, PacketKind::clear_to_send, try_receive_in_bulk(receive, arrival));
        if (receive.rendezvous.serial != 0) {
            receive.rendezvous.last_seen = monotonic_time();
            shard.receives_that_may_get.push_back(receive);
            signal_waiters(shard.index());  // a sleeping thread may have to do the getting
        }
    }
    store_piece(receive, 0, head);  // last, so that the sender works while we copy
}

[[gnu::cold]] void forget_rendezvous(Request& transfer) {
    Shard& shard = transfer.peer->shard;
    if (shard.sends_in_rendezvous.find(transfer.rendezvous.send) == &transfer) return end_rendezvous(transfer);
    if (transfer.phase == Phase::filling && transfer.rendezvous.serial != 0)
        shard.receives_that_may_get.remove(transfer);
}

void release_send(Peer& sender, Slot send) { send_packet_and_forget(sender, make_header(PacketKind::done, send)); }

}  // namespace tern
