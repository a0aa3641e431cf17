// Single sends and receives on a context: the layer that the point-to-point calls and the collectives share.
// Ranks here are real ones, never proc_null.
#pragma once

#include "p2p/context.hpp"
#include "p2p/protocol.hpp"

namespace tern {

enum class Synchrony : bool { standard, synchronous };

// Returns null if the message has left already.
[[gnu::always_inline]] inline Request* post_send(const Buffer& buffer, int destination, const Label& label,
                                                 const Context& context, Synchrony synchrony = Synchrony::standard) {
    Peer& peer = peers[context.process(destination, label.channel)];
    const Envelope envelope{context.id(label.channel), context.rank(), label.tag};
    return begin_send(peer, envelope, label.note, buffer, synchrony == Synchrony::synchronous);
}

// For begin_receive().
[[gnu::always_inline]] inline Request& create_receive(const Buffer& buffer, int source, const Label& label,
                                                      const Context& context) {
    Request& receive = Request::create(Phase::posted);
    receive.set_buffer(buffer);
    receive.envelope = {context.id(label.channel), source, label.tag};
    return receive;
}

// The request may be complete on return.
[[gnu::always_inline]] inline Request& post_receive(const Buffer& buffer, int source, const Label& label,
                                                    const Context& context, Sink* sink = nullptr) {
    Request& receive = create_receive(buffer, source, label, context);
    if (sink) receive.set_sink(sink);
    begin_receive(receive);
    return receive;
}

void wait_for_active(const Request& request);

inline void wait_for(const Request& request) {
    if (unlikely(request.active())) wait_for_active(request);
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

// Makes a pending send work from a private copy of its data.
void copy_send_buffer(Request& send);

// Gives up a transfer whose buffer is about to go away. A send still arrives; what a receive gets is dropped.
void abandon(Request& transfer);

}  // namespace tern
