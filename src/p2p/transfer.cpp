#include "p2p/transfer.hpp"

#include "protocol/rendezvous.hpp"

namespace tern {
namespace {

class Drain final : public Sink {
    void consume(Count /*offset*/, std::span<const std::byte> /*piece*/) override {}
};

constinit Drain drain;

}  // namespace

void throw_and_destroy(Request& request) {
    const Error error = *request.error;
    const Ref<ErrorTarget> target = request.target;
    request.destroy();
    if (target) target->raise(error);
    throw Error(error);
}

Request* post_send_of_copy(const Buffer& buffer, int destination, const Label& label, const Context& context) {
    if (context.is_troubled())
        if (Request* refused = refuse_send(buffer, destination, label, context)) return refused;
    Peer& peer = context.shard().peer(context.process(destination, label.channel));
    return begin_send_of_copy(peer, {context.id(label.channel), context.rank(), label.tag}, label.note, buffer);
}

// Neither the network nor a receiver that is getting can give a buffer back early. Both ends have agreed on such a
// transfer, so it will end.
void abandon(Request& transfer) {
    transfer.observer = nullptr;
    if (is_registered(transfer)) {
        ask_for_buffer_back(transfer);
        wait_until([&] { return !is_registered(transfer); });
    }
    const bool sends = transfer.phase >= Phase::queued && transfer.phase <= Phase::exposed;
    if (transfer.phase == Phase::in_bulk || (sends && !try_withdraw_buffer(transfer))) {
        wait_for(transfer);
    } else if (sends) {
        copy_send_buffer(transfer);
        continue_send_in_background(transfer);
    } else if (transfer.phase == Phase::posted) {
        cancel_receive(transfer);
    } else if (transfer.active()) {
        transfer.set_sink(&drain);
        transfer.device.reset();
    }
    transfer.detach();
}

}  // namespace tern
