#include "p2p/probe.hpp"

#include "p2p/transfer.hpp"
#include "protocol/device_transfer.hpp"

namespace tern {
namespace {

Message* look_for_message(int source, int tag, const Context& context, Blocking blocking) {
    const Envelope pattern{context.id(Channel::user), source, tag};
    Message* message = nullptr;
    const auto found = [&] {
        message = context.shard().unexpected.find(pattern);
        if (context.is_troubled() && (!message || context.is_revoked()))
            if (const std::optional<Error> obstacle = obstacle_to(context, Channel::user, source))
                throw Error(*obstacle);
        return message != nullptr;
    };
    blocking == Blocking::yes ? wait_until(found, &pattern) : void(poll_until(found, &pattern));
    return message;
}

}  // namespace

MatchedMessage* MatchedMessage::find(Slot slot) {
    if (slot == no_proc_slot && !Registered::find(slot)) (new MatchedMessage)->predefine(slot);
    return Registered::find(slot);
}

Request& MatchedMessage::receive(const Buffer& buffer) {
    if (!message_) return Request::from_proc_null();
    Request& receive = context_->shard().create_request_for(*context_, Phase::filling);
    receive.set_buffer(buffer);
    if (gpu::may_have_driver()) prepare_for_device(receive);
    receive_message(receive, *std::exchange(message_, nullptr));
    return receive;
}

std::optional<Status> probe(int source, int tag, Context& context, Blocking blocking) {
    if (source == proc_null) return require_unrevoked(context), proc_null_status;
    const Ref<Context> kept(context);  // another thread may free it meanwhile
    const Message* message = look_for_message(source, tag, context, blocking);
    return message ? std::optional(message->status()) : std::nullopt;
}

Ref<MatchedMessage> matched_probe(int source, int tag, Context& context, Blocking blocking) {
    const Ref<Context> kept(context);
    require_unrevoked(context);
    Message* message = nullptr;
    if (source != proc_null) {
        message = look_for_message(source, tag, context, blocking);
        if (!message) return {};
        context.shard().unexpected.remove(*message);
    }
    core_lock.switch_to(all_shards);  // for the handle
    if (!message) return MatchedMessage::find(MatchedMessage::no_proc_slot);
    return make<MatchedMessage>(*message, context);
}

}  // namespace tern
