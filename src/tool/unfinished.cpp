#include "tool/unfinished.hpp"

#include <limits>

#include "coll/collective.hpp"
#include "coll/history.hpp"
#include "comm/session.hpp"
#include "launch/client.hpp"
#include "p2p/trouble.hpp"
#include "protocol/receiving.hpp"
#include "survey/report.hpp"
#include "tool/contexts.hpp"

namespace tern::tool {
namespace {

struct Unreceived {
    Count count = 0;
    std::string first;
};

Unreceived& unreceived() {
    static Unreceived& all = *new Unreceived;
    return all;
}

// The layer of collectives speaks of a message that a call here should have taken.
std::optional<coll::Signature> unjoined_call(const Message& message) {
    const Channel channel = channel_of(message.envelope);
    if (channel != Channel::collective && channel != Channel::local) return {};
    const coll::Signature call = coll::Note{message.note}.signature(message.length);
    const coll::History* history = coll::History::find(context_id_of(message.envelope));
    const int tag = message.envelope.tag;
    if (call.form == coll::Form::internal || (history && (history->has_begun(tag) || history->recall(tag)))) return {};
    return call;
}

void count_unreceived(const Message& message) {
    const std::optional<coll::Signature> call = unjoined_call(message);
    if ((channel_of(message.envelope) != Channel::user && !call) || unreceived().count++ > 0) return;
    const survey::Item item = ContextDirectory().item_of(message);
    unreceived().first = call ? fmt::format("part of the {} of rank {} on {}", coll::describe(*call), item.peer,
                                            survey::printable(item.context))
                              : fmt::format("{} bytes from {}", message.length, survey::describe_envelope(item));
}

// The program's requests are those that have a target for errors and nobody else to await them.
Count count_incomplete_requests() {
    Count count = 0;
    Request::for_each(
        [&](const Request& each) { count += each.target && !each.observer && each.phase != Phase::inactive; });
    return count;
}

struct Tally {
    Count messages, requests;
};

Tally over_all_ranks(Tally tally, PredefinedOp op, Context* world) {
    if (world) coll::allreduce({}, Buffer::of(&tally, 2, predefined(Predefined::count)), predefined(op), *world).run();
    return tally;
}

}  // namespace

void count_discarded_messages() { before_discarding = count_unreceived; }

void warn_of_unfinished_work(Context* world) {
    bool goes_on = false;  // in a session, which may still finish the work
    if (world) Session::for_each([&](const Session& session) { goes_on |= !session.is_world && session.has_handle(); });
    catch_up();
    if (!goes_on) engine.for_each_unexpected(count_unreceived);
    before_discarding = nullptr;
    const auto [messages, first] = std::exchange(unreceived(), {});
    const Tally own = has_seen_trouble() ? Tally{} : Tally{messages, goes_on ? 0 : count_incomplete_requests()};
    const Tally total = over_all_ranks(own, PredefinedOp::sum, world);
    if (total.messages == 0 && total.requests == 0) return;

    const Count rank = this_process().rank, nobody = std::numeric_limits<Count>::max();
    const Tally speakers =
        over_all_ranks({own.messages > 0 ? rank : nobody, own.requests > 0 ? rank : nobody}, PredefinedOp::min, world);
    const ErrnoKeeper keeper;
    const auto warn = [](const std::string& text) { launch::print_message("tern: warning: " + text); };
    if (rank == speakers.messages)
        warn(total.messages == 1 ? fmt::format("a message to rank {} was never received: {}", rank, first)
                                 : fmt::format("{} messages were never received, such as one to rank {}: {}",
                                               total.messages, rank, first));
    if (rank == speakers.requests)
        warn(total.requests == 1 ? fmt::format("a request of rank {} was never completed", rank)
                                 : fmt::format("{} requests were never completed, {} of them on rank {}",
                                               total.requests, own.requests, rank));
}

}  // namespace tern::tool
