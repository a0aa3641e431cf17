#include "protocol/sending.hpp"

#include <algorithm>

#include "engine/outbox.hpp"
#include "engine/progress.hpp"
#include "protocol/device_transfer.hpp"
#include "protocol/rendezvous.hpp"

namespace tern {
namespace {

constexpr int quick_sends_between_polls = 512;
constexpr int most_polls_in_send = 64;

struct PrivateCopy final : Operation {
    explicit PrivateCopy(const Buffer& original)
        : bytes(new std::byte[original.bytes()]), packed(Buffer::of_bytes(bytes.get(), original.bytes())) {
        gpu::may_have_driver() ? gpu::copy(original, packed) : copy(original, packed);
    }
    void cancel(Request& send) override { cancel_send(send); }

    std::unique_ptr<std::byte[]> bytes;
    Buffer packed;
};

// Small stores wait for each line to come from the other core, where one long copy replaces lines whole. Measured with
// blocks of 8 and 16 bytes, the detour saves 30% of an exchange between far cores and costs 3% between near ones.
void pack_payload(transport::Route& route, const Buffer& buffer, Count offset, std::span<std::byte> payload) {
    constexpr std::size_t shortest_detour = 2_KiB;
    constexpr Count largest_small_block = 256;
    if (route.remote || payload.size() < shortest_detour || buffer.first_block_size() > largest_small_block)
        return buffer.pack(offset, payload);
    alignas(cache_line) std::byte stage[transport::max_payload];
    buffer.pack(offset, {stage, payload.size()});
    route.copy(payload.data(), stage, payload.size());
}

// It may stop between two packets. The send then stays first in its backlog, so no other envelope comes between them.
Step send_eagerly(Request& send) {
    const Count before = send.moved;
    if (send.length <= longest_piece) {
        if (!try_send_bytes(send, make_header(PacketKind::eager, send.envelope, send.note), send.length))
            return Step::blocked;
    } else if (send.phase == Phase::queued) {
        if (!try_send_bytes(send, make_header(PacketKind::eager_opening, send.envelope, send.note), 0,
                            std::as_bytes(std::span(&send.length, 1))))
            return Step::blocked;
        send.phase = Phase::streaming;
    }
    while (send.moved < send.length)
        if (!try_send_bytes(send, make_header(PacketKind::eager_piece),
                            std::min(send.length - send.moved, longest_piece)))
            return send.moved > before ? Step::advanced : Step::blocked;
    send.phase = Phase::complete;
    return Step::finished;
}

// The way is chosen as late as this, since a pause may come while the send is in the backlog.
Step send_envelope(Request& send) {
    const bool may_be_eager = send.length <= eager_limit && !send.synchronous && !send.peer->has_paused_us;
    return may_be_eager || send.phase == Phase::streaming ? send_eagerly(send) : announce(send);
}

[[gnu::noinline]] std::unique_ptr<Operation> device_part_of(const Buffer& buffer, const Peer& peer) {
    const gpu::Region region = gpu::locate(buffer);
    return region ? std::make_unique<DeviceSend>(buffer, region, peer) : nullptr;
}

void catch_up_with(Peer& peer) {
    if (peer.shard.in_active_message) return;
    for (int round = 0; round < most_polls_in_send && receive_packets(peer.shard);) ++round;
    send_backlog(peer);
}

}  // namespace

bool try_send_bytes(Request& send, const transport::Header& header, Count size, std::span<const std::byte> trailer) {
    transport::Route& route = send.peer->route;
    const Buffer buffer = unlikely(send.device != nullptr) ? DeviceSend::of(send).fetched() : send.buffer();
    const auto fill = [&](std::byte* payload) {
        if (buffer.contiguous()) {
            route.copy(payload, displace(buffer.data(), send.moved), size);
        } else {
            pack_payload(route, buffer, send.moved, {payload, static_cast<std::size_t>(size)});
        }
        copy_bytes(payload + size, trailer.data(), trailer.size());
    };
    if (!send.peer->shard.transport.try_send(route, header, size + trailer.size(), fill)) return false;
    send.moved += size;
    return true;
}

Request* begin_any_send(Peer& peer, const Envelope& envelope, std::uint32_t note, const Buffer& buffer,
                        bool synchronous) {
    Shard& shard = peer.shard;
    ++shard.counts.general_sends;
    std::unique_ptr<Operation> device = gpu::may_have_driver() ? device_part_of(buffer, peer) : nullptr;
    if (--peer.quick_sends < 0) {
        catch_up_with(peer);
        const bool clear = peer.backlog.empty() && !peer.has_paused_us && !engine.is_observed();
        peer.quick_sends = clear ? quick_sends_between_polls : 0;
    } else if (const Count size = buffer.bytes();
               !synchronous && size <= longest_piece && buffer.contiguous() && !device) {
        const auto fill = [&](std::byte* payload) { peer.route.copy(payload, buffer.data(), size); };
        if (shard.transport.try_send(peer.route, make_header(PacketKind::eager, envelope, note), size, fill))
            return nullptr;
    }
    Request& send = shard.create_request(Phase::queued);
    send.peer = &peer;
    send.envelope = envelope;
    send.note = note;
    send.synchronous = synchronous;
    send.set_buffer(buffer);
    send.length = buffer.bytes();
    send.moved = 0;
    send.rendezvous.serial = 0;
    send.status = {};
    send.step = send_envelope;
    if (unlikely(device != nullptr)) send.set_device(std::move(device));
    engine.tell_observers(&TransferObserver::sending, send);
    send_in_order(send);
    // Only a poll shows that a remote peer has made room.
    if (peer.backlog.first() == &send && peer.route.remote) catch_up_with(peer);
    return &send;
}

// A short message mostly leaves at once. A long one never does, and its receiver may read it from the start.
Request* begin_send_of_copy(Peer& peer, const Envelope& envelope, std::uint32_t note, const Buffer& buffer) {
    if (buffer.bytes() <= eager_limit) {
        Request* send = begin_send(peer, envelope, note, buffer, false);
        if (send && send->active()) copy_send_buffer(*send);
        return send;
    }
    auto owned = std::make_unique<PrivateCopy>(buffer);
    Request* send = begin_any_send(peer, envelope, note, owned->packed, false);
    send->set_operation(std::move(owned));
    return send;
}

void copy_send_buffer(Request& send) {
    assert(send.rendezvous.serial == 0 && send.phase != Phase::in_bulk);
    if (send.device) return DeviceSend::of(send).fetch_rest(send);
    auto owned = std::make_unique<PrivateCopy>(send.buffer());
    send.set_buffer(owned->packed);
    send.set_operation(std::move(owned));
}

void cancel_send(Request& send) {
    if (send.phase == Phase::announced) return ask_to_cancel(send);
    if (send.phase != Phase::queued) return;
    send.peer->backlog.remove(send);
    send.status.cancelled = !send.error;
    engine.tell_observers(&TransferObserver::cancelled, send);
    send.complete();
}

}  // namespace tern
