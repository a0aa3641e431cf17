#include "protocol/quick_receive.hpp"

#include <bit>

#include "base/copy.hpp"
#include "engine/waiter.hpp"
#include "gpu/memory.hpp"
#include "protocol/receiving.hpp"

namespace tern {
namespace {

// Offers each eager packet to `wanted.take(envelope, note, payload)` before the engine sees it.
template <class Wanted>
struct QuickReceiver {
    bool absorb(const transport::Packet& packet) {
        return likely(kind_of(packet) == PacketKind::eager) &&
               wanted.take(shard, envelope_of(packet.header), packet.header.note, packet.payload);
    }
    void handle(const transport::Packet& packet) {
        if (!absorb(packet)) engine.dispatch(shard, packet);
    }
    static bool is_hungry() { return false; }

    // Polls for as long as the cost of a request would count: a microsecond or two, or a few passes through the
    // scheduler. The lock is kept throughout, and nothing else advances, so this ends as soon as there is other work.
    void poll_briefly() {
        constexpr int most_polls = 64, polls_per_yield = 7;
        shard.attend();
        for (int polls = 0; wanted.is_open(shard) && polls < most_polls; ++polls) {
            if (!shard.peers_with_output.empty() || shard.has_ready_tasks()) return;
            if (shard.transport.poll(*this)) continue;
            if (!core_lock.biased_to_caller()) return;
            if (!engine.is_crowded()) {
                relax_core();
                continue;
            }
            if (!try_yield()) return;
            polls += polls_per_yield;
        }
    }

    Shard& shard;
    Wanted wanted;
};

struct SeveralMessages {
    bool is_open(const Shard& /*shard*/) const { return all.missing != 0; }

    bool take(const Shard& /*shard*/, const Envelope& envelope, std::uint32_t note,
              std::span<const std::byte> payload) const {
        if (envelope.context != all.context || envelope.tag != all.tag || note != all.note ||
            payload.size() != all.size)
            return false;
        for (std::uint32_t rest = all.missing; rest != 0; rest &= rest - 1) {
            const int index = std::countr_zero(rest);
            if (all.sources[index] != envelope.source) continue;
            all.missing &= ~(1U << index);
            copy_bytes(all.places + index * payload.size(), payload.data(), payload.size());
            return true;
        }
        return false;
    }

    // Returns false if a message is there but is not as expected.
    [[gnu::noinline]] bool take_from_queue(Shard& shard) const {
        for (std::uint32_t rest = all.missing; rest != 0; rest &= rest - 1) {
            Message* message = shard.unexpected.find({all.context, all.sources[std::countr_zero(rest)], all.tag});
            if (!message) continue;
            if (message->send != 0 || !take(shard, message->envelope, message->note, message->head())) return false;
            shard.unexpected.remove(*message);
            free_message(shard, *message);
        }
        return true;
    }

    ShortMessages& all;
};

// Once a message has had to be queued, later ones must not overtake it.
struct OneMessage {
    bool is_open(const Shard& shard) const { return room >= 0 && shard.unexpected.size() == 0; }

    bool take(const Shard& shard, const Envelope& envelope, std::uint32_t /*note*/,
              std::span<const std::byte> payload) {
        const auto size = static_cast<Count>(payload.size());
        if (size > room || !pattern.accepts(envelope) || shard.unexpected.size() > 0) [[unlikely]]
            return false;
        copy_bytes(data, payload.data(), size);
        status = {envelope.source, envelope.tag, size};
        room = -1;
        return true;
    }

    const Envelope& pattern;
    std::byte* data;
    Count room;  // negative when the message has come
    Status& status;
};

}  // namespace

[[gnu::flatten]] bool try_quick_receive(Shard& shard, const Envelope& pattern, const Buffer& buffer, Status& status) {
    if (shard.unexpected.size() > 0 || !shard.posted.empty() || engine.is_observed() || !buffer.contiguous() ||
        buffer.bytes() > longest_piece || gpu::on_device(buffer))
        return false;
    QuickReceiver<OneMessage> receiver{shard, {pattern, buffer.data(), buffer.bytes(), status}};
    receiver.poll_briefly();
    return receiver.wanted.room < 0;
}

[[gnu::flatten]] void try_quick_receives(Shard& shard, ShortMessages& messages) {
    if (engine.is_observed()) return;
    QuickReceiver<SeveralMessages> receiver{shard, {messages}};
    if (shard.unexpected.size() == 0 || receiver.wanted.take_from_queue(shard)) receiver.poll_briefly();
}

}  // namespace tern
