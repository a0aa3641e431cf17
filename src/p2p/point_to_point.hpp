// The standard's sends and receives, on the user channel of a context. Ranks may be proc_null.
#pragma once

#include "p2p/transfer.hpp"

namespace tern {

// A ready send is a standard one here.
enum class SendMode { standard, synchronous, buffered };

// Returns null, or else a send that has failed.
Request* send_buffered(const Buffer& buffer, int destination, int tag, Context& context);

// Returns null if the buffer is free again already.
[[gnu::always_inline]] inline Request* post_user_send(SendMode mode, const Buffer& buffer, int destination, int tag,
                                                      Context& context) {
    if (destination == proc_null) [[unlikely]]
        return context.is_revoked() ? &revoked_request(context) : nullptr;
    if (mode == SendMode::buffered) return send_buffered(buffer, destination, tag, context);
    return post_send(buffer, destination, {Channel::user, tag}, context,
                     mode == SendMode::synchronous ? Synchrony::synchronous : Synchrony::standard);
}

[[gnu::always_inline]] inline void send(SendMode mode, const Buffer& buffer, int destination, int tag,
                                        Context& context) {
    if (Request* pending = post_user_send(mode, buffer, destination, tag, context)) [[unlikely]]
        finish(*pending);
}

[[gnu::always_inline]] inline Request& isend(SendMode mode, const Buffer& buffer, int destination, int tag,
                                             Context& context) {
    Request* pending = post_user_send(mode, buffer, destination, tag, context);
    if (!pending) [[likely]]
        return Request::sent();
    pending->target = context;
    continue_send_in_background(*pending);
    return *pending;
}

[[gnu::always_inline]] inline Request& post_user_receive(const Buffer& buffer, int source, int tag, Context& context) {
    if (source == proc_null) [[unlikely]]
        return context.is_revoked() ? revoked_request(context) : Request::from_proc_null();
    return post_receive(buffer, source, {Channel::user, tag}, context);
}

[[gnu::always_inline]] inline Request& irecv(const Buffer& buffer, int source, int tag, Context& context) {
    if (source == proc_null) [[unlikely]]
        return context.is_revoked() ? revoked_request(context) : Request::from_proc_null();
    Request& receive = create_receive(buffer, source, {Channel::user, tag}, context);
    receive.target = context;
    begin_receive(receive, context);
    continue_receive_in_background(receive);
    return receive;
}

// A send and a receive at once, of which the send has begun.
struct Exchange {
    // The request stands for both. The first is for a call that returns it to the program.
    Request& start_receive() const;
    Request& post_receive() const;

    Request* send;  // null if it has left
    Buffer in;
    int source;
    int tag;
    Context& context;
};

inline Exchange begin_exchange(const Buffer& out, int destination, int send_tag, const Buffer& in, int source,
                               int receive_tag, Context& context) {
    Request* send = post_user_send(SendMode::standard, out, destination, send_tag, context);
    if (unlikely(send) && !send->active() && !send->error) std::exchange(send, nullptr)->destroy();
    return {send, in, source, receive_tag, context};
}
Exchange begin_exchange_in_place(const Buffer& buffer, int destination, int send_tag, int source, int receive_tag,
                                 Context& context);

Request& send_init(SendMode mode, const Buffer& buffer, int destination, int tag, Context& context);
Request& recv_init(const Buffer& buffer, int source, int tag, Context& context);

void start(Request& request);
void cancel(Request& request);

// For a blocking call, which cannot leave an interrupted receive pending. It is complete on return.
void give_up_interrupted(Request& receive);

}  // namespace tern
