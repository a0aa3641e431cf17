// Single sends and receives on a context: the layer that the point-to-point calls and the collectives share.
// Ranks here are real ones, never proc_null.
#pragma once

#include "engine/waiter.hpp"
#include "p2p/trouble.hpp"
#include "protocol/receiving.hpp"
#include "protocol/sending.hpp"

namespace tern {

enum class Synchrony : bool { standard, synchronous };

// Returns null if the message has left already.
[[gnu::always_inline]] inline Request* post_send(const Buffer& buffer, int destination, const Label& label,
                                                 const Context& context, Synchrony synchrony = Synchrony::standard) {
    if (context.is_troubled())
        if (Request* refused = refuse_send(Buffer(buffer), destination, Label(label), context)) return refused;
    Peer& peer = context.shard().peer(context.process(destination, label.channel));
    const Envelope envelope{context.id(label.channel), context.rank(), label.tag};
    return begin_send(peer, envelope, label.note, buffer, synchrony == Synchrony::synchronous);
}

// The same for a buffer that may change as soon as this returns.
Request* post_send_of_copy(const Buffer& buffer, int destination, const Label& label, const Context& context);

// For begin_receive().
[[gnu::always_inline]] inline Request& create_receive(const Buffer& buffer, int source, const Label& label,
                                                      const Context& context) {
    Request& receive = context.shard().create_request(Phase::posted);
    receive.set_buffer(buffer);
    receive.envelope = {context.id(label.channel), source, label.tag};
    return receive;
}

[[gnu::always_inline]] inline void begin_receive(Request& receive, const Context& context) {
    context.is_troubled() ? begin_troubled_receive(receive, context) : begin_receive(context.shard(), receive);
}

// The request may be complete on return.
[[gnu::always_inline]] inline Request& post_receive(const Buffer& buffer, int source, const Label& label,
                                                    const Context& context, Sink* sink = nullptr) {
    Request& receive = create_receive(buffer, source, label, context);
    if (sink) receive.set_sink(sink);
    begin_receive(receive, context);
    return receive;
}

// For calls that return while the transfer is pending. Short messages need no help: once their packet has left, it
// waits in the receiver's ring. Neither does an exposed buffer that its receiver can read.
inline void continue_send_in_background(Request& send) {
    const bool needs_no_help =
        send.phase == Phase::announced &&
        (send.moved == send.length || (send.rendezvous.serial != 0 && send.peer->gets_from_us && !send.device));
    if (!needs_no_help) send.continue_in_background();
}
inline void continue_receive_in_background(Request& receive) {
    if (receive.buffer().bytes() > longest_piece) [[unlikely]]
        receive.continue_in_background();
}

// Destroys a request that has failed, and throws its error.
[[noreturn]] void throw_and_destroy(Request& request);

// Waits for a request that no program has a handle to, and destroys it. Throws its error.
inline Status finish(Request& request) {
    wait_for(request);
    if (request.error) [[unlikely]]
        throw_and_destroy(request);
    const Status status = request.status;
    request.destroy();
    return status;
}

// Sends, and returns when the buffer is free again.
[[gnu::always_inline]] inline void send_now(const Buffer& buffer, int destination, const Label& label,
                                            const Context& context, Synchrony synchrony = Synchrony::standard) {
    if (Request* send = post_send(buffer, destination, label, context, synchrony)) [[unlikely]]
        finish(*send);
}

inline Status receive_now(const Buffer& buffer, int source, const Label& label, const Context& context) {
    return finish(post_receive(buffer, source, label, context));
}

// Gives up a transfer whose buffer is about to go away. A send still arrives; what a receive gets is dropped.
void abandon(Request& transfer);

}  // namespace tern
