#include "p2p/point_to_point.hpp"

namespace tern {
namespace {

// Completes a request when the transfers that it stands for have completed. The main one gives it its status.
class Relay : public Operation, private Observer {
public:
    void cancel(Request& /*request*/) override {
        if (main_) tern::cancel(*main_);
    }

    void cancel_other() {
        if (other_) tern::cancel(*other_);
    }

    void follow(Request& request, Request& main, Request* other = nullptr) {
        engine.tell_observers(&TransferObserver::handing_over, request);
        request_ = &request;
        main_ = &main;
        other_ = other;
        pending_ = other ? 2 : 1;
        for (Request* part : {other, &main})
            if (part) part->active() ? watch(*part) : completed(*part);
    }

private:
    void watch(Request& part) {
        part.observer = this;
        if (unlikely(part.is_interrupted)) interrupted(part);
    }

    void interrupted(Request& part) override { request_->set_interrupted(part.is_interrupted); }

    void completed(Request& part) override {
        if (&part == main_) {
            main_ = nullptr;
            request_->status = part.status;
        } else {
            other_ = nullptr;
        }
        if (const Error* error = part.error ? part.error.get() : request_->error.get()) request_->set_error(*error);
        part.detach();
        if (--pending_ == 0) request_->complete();
    }

    Request* request_ = nullptr;
    Request* main_ = nullptr;
    Request* other_ = nullptr;
    int pending_ = 0;
};

template <class Post>
class PersistentTransfer final : public Relay {
public:
    PersistentTransfer(Datatype& type, Post post) : type_(type), post_(post) {}
    void start(Request& request) override { follow(request, post_()); }

private:
    Ref<Datatype> type_;
    Post post_;
};

Request& create_relayed(Phase phase, Context& context, std::unique_ptr<Relay> relay) {
    Request& request = context.shard().create_request_for(context, phase);
    request.set_operation(std::move(relay));
    return request;
}

template <class Post>
Request& create_persistent(const Buffer& buffer, Context& context, Post post) {
    Request& request =
        create_relayed(Phase::inactive, context, std::make_unique<PersistentTransfer<Post>>(*buffer.type, post));
    request.persistent = true;
    return request;
}

SendBuffer& send_buffer_of(const Context& context) {
    for (SendBuffer* buffer : {context.send_buffer.get(), context.session_send_buffer.get()})
        if (buffer && buffer->attached()) return *buffer;
    return SendBuffer::of_process();
}

Request& join(Request& receive, Request* send, Context& context) {
    if (!send) return receive;
    auto owned = std::make_unique<Relay>();
    Relay& relay = *owned;
    Request& request = create_relayed(Phase::running, context, std::move(owned));
    relay.follow(request, receive, send);
    return request;
}

}  // namespace

Request* send_buffered(const Buffer& buffer, int destination, int tag, Context& context) {
    const Relocked all;  // communicators on any shard may use one buffer
    const Ref<SendBuffer> space = send_buffer_of(context);
    space->check_room(buffer.bytes());
    Request* send = post_send_of_copy(buffer, destination, {Channel::user, tag, buffered_note}, context);
    if (!send || send->error) return send;
    send->active() ? space->adopt(*send) : send->destroy();
    return nullptr;
}

Request& Exchange::start_receive() const {
    if (send) continue_send_in_background(*send);
    return join(irecv(in, source, tag, context), send, context);
}

Request& Exchange::post_receive() const { return join(post_user_receive(in, source, tag, context), send, context); }

Exchange begin_exchange_in_place(const Buffer& buffer, int destination, int send_tag, int source, int receive_tag,
                                 Context& context) {
    if (destination == proc_null || source == proc_null)
        return begin_exchange(buffer, destination, send_tag, buffer, source, receive_tag, context);
    Request* send = post_send_of_copy(buffer, destination, {Channel::user, send_tag}, context);
    if (send && !send->active() && !send->error) std::exchange(send, nullptr)->destroy();
    return {send, buffer, source, receive_tag, context};
}

// The request's target keeps the context alive.
Request& send_init(SendMode mode, const Buffer& buffer, int destination, int tag, Context& context) {
    return create_persistent(buffer, context,
                             [=, &context]() -> Request& { return isend(mode, buffer, destination, tag, context); });
}

Request& recv_init(const Buffer& buffer, int source, int tag, Context& context) {
    return create_persistent(buffer, context,
                             [=, &context]() -> Request& { return irecv(buffer, source, tag, context); });
}

void start(Request& request) {
    if (request.phase != Phase::inactive)
        request.raise({ErrorClass::request, request.persistent ? "the request has been started and not yet waited for"
                                                               : "the request is not persistent"});
    request.phase = Phase::running;
    request.status = {};
    try {
        if (request.follower) request.follower->start(request);
        request.operation->start(request);
    } catch (const Error& error) {
        request.phase = Phase::inactive;
        request.raise(error);
    }
}

void cancel(Request& request) {
    bool is_refused = false;
    engine.tell_observers(&TransferObserver::cancelling, request, is_refused);
    if (is_refused) return;
    if (request.operation) return request.operation->cancel(request);
    cancel_receive(request);
    cancel_send(request);
}

[[gnu::cold]] void give_up_interrupted(Request& receive) {
    receive.operation ? receive.operation->cancel(receive) : cancel_receive(receive);
    // The receiver of an exchange's send may be giving up as well.
    if (receive.operation) static_cast<Relay&>(*receive.operation).cancel_other();
    wait_for(receive);
    receive.status = {};
    receive.set_error(interruption(ErrorClass::proc_failed));
}

}  // namespace tern
