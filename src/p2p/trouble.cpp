#include "p2p/trouble.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "engine/progress.hpp"
#include "protocol/lost_peers.hpp"
#include "protocol/receiving.hpp"
#include "protocol/sending.hpp"
#include "transport/shared_segment.hpp"

namespace tern {
namespace {

// A dead rank's lane and the inbox hold fewer packets than this.
constexpr int most_rounds_to_drain = 1024;

// Of contexts that were unknown here when they were revoked: not made yet, or freed.
constinit std::set<ContextId>* early_revocations = nullptr;
constinit bool any_trouble = false;

using Contexts = std::multimap<ContextId, Ref<Context>>;

[[gnu::cold]] Trouble& trouble_of(Context& context) {
    any_trouble = true;
    if (!context.trouble) context.trouble = std::make_unique<Trouble>();
    return *context.trouble;
}

const Context& parent_or_self(const Context& context) {
    if (context.parent_id() == 0) return context;
    for (Context* each = Context::all.first(); each; each = Context::All::after(*each))
        if (each->id() == context.parent_id()) return *each;
    return context;
}

// One that serves another shares all its losses, since any of them may have kept a living member from coming.
[[gnu::cold]] bool add_lost_members(Context& context, Count first_loss) {
    const Context& whole = parent_or_self(context);
    bool any = false;
    for (Count number = first_loss; number < losses.count(); ++number) {
        const ProcessId lost = losses[number];
        if (whole.group().rank_of(lost) == undefined && whole.remote_group().rank_of(lost) == undefined) continue;
        trouble_of(context).losses.push_back(number);
        any = true;
    }
    return any;
}

Channel channel_in(const Envelope& envelope) { return Channel{envelope.context % channel_count}; }

bool is_wildcard(Channel channel, int rank) { return rank == any_source && channel == Channel::user; }

[[gnu::cold]] void review_posted(Request& receive, const Context& context) {
    const Channel channel = channel_in(receive.envelope);
    const std::optional<Error> obstacle = obstacle_to(context, channel, receive.envelope.source);
    if (is_wildcard(channel, receive.envelope.source) && !context.is_revoked())
        return receive.set_interrupted(obstacle.has_value());
    if (!obstacle) return;
    context.shard().posted.remove(receive);
    receive.status = {receive.envelope.source, receive.envelope.tag};
    receive.fail_with(*obstacle);
}

// Only its receiver knows whether an announced send has been matched, so that one ends with the answer.
[[gnu::cold]] void review_unmatched_send(Request& send, const Context& context) {
    const std::optional<Error> obstacle = obstacle_to(context, channel_in(send.envelope), proc_null);
    if (!obstacle || send.error) return;
    send.set_error(*obstacle);
    cancel_send(send);
}

[[gnu::cold]] void review_transfers(const Contexts& contexts) {
    Request::for_each([&](Request& request) {
        const Phase phase = request.phase;
        if (phase != Phase::posted && phase != Phase::queued && phase != Phase::announced) return;
        const auto found = contexts.find(request.envelope.context / channel_count * channel_count);
        if (found == contexts.end()) return;
        (phase == Phase::posted ? review_posted : review_unmatched_send)(request, *found->second);
    });
}

// `affects(context)` changes a context's trouble, and tells whether it did.
[[gnu::cold]] void spread_trouble(const std::function<bool(Context&)>& affects) {
    Contexts affected;
    for (Context* each = Context::all.first(); each; each = Context::All::after(*each))
        if (affects(*each)) affected.emplace(each->id(), each);
    review_transfers(affected);
    for (const auto& [id, context] : affected) context->meet_trouble();
    if (!affected.empty()) transport::SharedSegment::give_up_those_in_use();
    signal_waiters();
}

}  // namespace

// What they sent before they died still reaches the receives that wait for it.
[[gnu::cold]] void learn_of_losses(std::span<const ProcessId> processes) {
    engine.for_each_shard([](Shard& shard) {
        for (int round = 0; round < most_rounds_to_drain && receive_packets(shard);) ++round;
    });
    const Count first = losses.count();
    for (const ProcessId process : processes) losses.add(process);
    // Contexts refuse new transfers before any old one fails, since its observer may begin another.
    std::set<const Context*> bereft;
    for (Context* each = Context::all.first(); each; each = Context::All::after(*each))
        if (add_lost_members(*each, first)) bereft.insert(each);
    for (const ProcessId process : processes) lose_peer(process);
    spread_trouble([&](Context& context) { return bereft.contains(&context); });
}

[[gnu::cold]] void revoke_here(ContextId id) {
    bool is_known = false;
    spread_trouble([&](Context& context) {
        is_known |= context.id() == id;
        return (context.id() == id || context.parent_id() == id) &&
               !std::exchange(trouble_of(context).is_revoked, true);
    });
    if (is_known) return;
    any_trouble = true;
    if (!early_revocations) early_revocations = new std::set<ContextId>;
    early_revocations->insert(id);
}

[[gnu::cold]] int acknowledge(Context& context, int count) {
    if (!context.trouble) return 0;
    Trouble& trouble = *context.trouble;
    const int before = trouble.acknowledged;
    trouble.acknowledged = std::clamp(count, before, static_cast<int>(trouble.losses.size()));
    if (trouble.acknowledged > before) review_transfers({{context.id(), context}});
    return trouble.acknowledged;
}

void find_earlier_trouble(Context& context) {
    context.trouble.reset();
    if (unlikely(losses.count() > 0)) add_lost_members(context, 0);
    if (unlikely(early_revocations) && early_revocations->erase(context.id()) > 0)
        trouble_of(context).is_revoked = true;
}

bool has_seen_trouble() { return any_trouble; }

[[gnu::cold]] void Context::serve(const Context& parent) {
    parent_id_ = parent.id();
    if (!parent.trouble) return;
    trouble_of(*this).is_revoked |= parent.is_revoked();
    trouble->losses = parent.trouble->losses;
}

[[gnu::cold]] std::optional<Error> obstacle_to(const Context& context, Channel channel, int rank) {
    if (!context.trouble) return {};
    const Trouble& trouble = *context.trouble;
    if (context.remote_size() == 0) return Error(ErrorClass::revoked, "no rank of the remote group has survived");
    if (trouble.is_revoked)
        return Error(ErrorClass::revoked, (context.name.empty() ? "the communicator" : context.name) + " is revoked");
    if (channel == Channel::collective || channel == Channel::local || context.needs_all_members)
        return failure_of(losses[trouble.losses[0]]);
    if (rank >= 0 && has_failed(context.process(rank, channel))) return failure_of(context.process(rank, channel));
    if (rank != any_source) return {};
    for (const Count number : std::span(trouble.losses).subspan(trouble.acknowledged))
        if (context.remote_group().rank_of(losses[number]) != undefined) return failure_of(losses[number]);
    return {};
}

[[gnu::cold]] Request* refuse_send(const Buffer& buffer, int destination, const Label& label, const Context& context) {
    const std::optional<Error> obstacle = obstacle_to(context, label.channel, destination);
    if (!obstacle) return nullptr;
    Request& send = context.shard().create_request(Phase::complete);
    send.envelope = {context.id(label.channel), context.rank(), label.tag};
    send.set_buffer(buffer);
    send.length = 0;
    send.status = {};
    send.set_error(*obstacle);
    return &send;
}

[[gnu::cold]] void throw_revoked(const Context& context) {
    throw Error(*obstacle_to(context, Channel::user, proc_null));
}

[[gnu::cold]] Request& revoked_request(Context& context) {
    Request& request = *refuse_send(Buffer::of_bytes(nullptr, 0), proc_null, {Channel::user, 0}, context);
    request.target = context;
    return request;
}

// A receive from any source still takes a message that is there.
[[gnu::cold]] void begin_troubled_receive(Request& receive, const Context& context) {
    const Channel channel = channel_in(receive.envelope);
    const int source = receive.envelope.source;
    if ((is_wildcard(channel, source) && !context.is_revoked()) || !obstacle_to(context, channel, source))
        begin_any_receive(receive);
    else
        context.shard().posted.push(receive);
    if (receive.phase == Phase::posted) review_posted(receive, context);
}

[[gnu::cold]] Error interruption(ErrorClass error_class) {
    return {error_class, "a rank that might have sent the message has died, and MPIX_Comm_ack_failed has not named it"};
}

}  // namespace tern
