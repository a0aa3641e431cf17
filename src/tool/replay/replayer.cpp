#include "tool/replay/replayer.hpp"

#include "base/call.hpp"
#include "launch/client.hpp"
#include "p2p/trouble.hpp"
#include "survey/code_place.hpp"
#include "survey/report.hpp"

namespace tern::tool::replay {
namespace {

// On the service channel. They match neither each other nor any tag of the library's.
constexpr int hidden_send_tag = -0x7101, hidden_receive_tag = -0x7102;

void hide(Request& transfer, int tag) {
    transfer.envelope.context = context_id_of(transfer.envelope) + static_cast<ContextId>(Channel::service);
    transfer.envelope.tag = tag;
}

bool is_fate(Kind kind) { return kind == Kind::matched || kind == Kind::cancelled; }

std::string describe_outcome(Kind kind, Value value) {
    switch (kind) {
        case Kind::repeats: return "a test or probe that failed";
        case Kind::wildcard: return fmt::format("a receive from any source as send or receive number {}", value);
        case Kind::cancel: return fmt::format("a cancellation after {} sends and receives", value);
        case Kind::probe: return value == 0 ? "a probe for any tag" : fmt::format("a probe for tag {}", value - 1);
        case Kind::all: return value == 1 ? "a test of one request" : fmt::format("a test of all {} requests", value);
        case Kind::any: return fmt::format("a test or wait for any of {} requests", value);
        case Kind::some: return fmt::format("a test or wait for some of {} requests", value);
        case Kind::partition: return fmt::format("a test of partition {}", value);
        case Kind::exposure: return "a test of a window";
        case Kind::end: return "the end of MPI";
        default: return "an unknown entry";
    }
}

// A match may also be found by the progress thread, in no call.
std::string whereabouts() {
    std::string text = fmt::format("tern: rank {}: ", launch::job().rank);
    const void* call = survey::find_programs_call();
    if (*core_lock.holder() == '\0') return text;
    text += core_lock.holder();
    if (call) text += ", called from " + survey::printable(survey::name_of(survey::CodePlace::of_call(call)));
    return text + ": ";
}

}  // namespace

Replayer::Replayer(std::string_view directory) : file_(directory, Part::outcomes) {
    for (Reader ahead = file_; const std::optional<Entry> entry = ahead.next(); ahead.skip_repeats()) {
        if (entry->kind == Kind::matched) matches_[entry->value] = {entry->operands.at(0), entry->operands.at(1)};
        if (entry->kind == Kind::cancelled) cancelled_.insert(entry->value);
    }
}

std::optional<Entry> Replayer::expect(Kind kind, Value value, bool may_fail) {
    std::optional<Entry> entry = has_seen_trouble() ? std::nullopt : file_.next();
    while (entry && is_fate(entry->kind)) entry = file_.next();
    ++outcomes_;
    if (!entry) {
        const ErrnoKeeper keeper;
        if (!std::exchange(has_run_out_, true))
            launch::print_message(
                fmt::format("{}{}, so timing decides from now on", whereabouts(),
                            has_seen_trouble() ? "a death or a revocation is known" : "the record ends here"));
    } else if (entry->kind == Kind::repeats ? !may_fail : entry->kind != kind || entry->value != value) {
        depart(fmt::format("this is {}, but the record has {}", describe_outcome(kind, value),
                           describe_outcome(entry->kind, entry->value)));
    }
    return entry;
}

void Replayer::depart(std::string_view difference) const {
    launch::abort_job(
        1, fmt::format("{}the replay departs from its record at outcome {}: {}{}", whereabouts(), outcomes_, difference,
                       several_threads_have_called() ? "; the order of calls among threads is not recorded" : ""));
}

void Replayer::require_source(const Context& context, int source) const {
    if (source >= context.remote_size())
        depart(fmt::format("the record has a message from rank {}, but the communicator has size {}", source,
                           context.remote_size()));
}

void Replayer::require_tag(int source, int tag, int recorded_tag) const {
    if (tag != recorded_tag)
        depart(fmt::format("the record has a message from rank {} with tag {}, not tag {}", source, recorded_tag, tag));
}

void Replayer::sending(Request& send) {
    if (has_seen_trouble() || !is_programs(send) || !cancelled_.contains(numbers_.add(send))) return;
    hide(send, hidden_send_tag);
    send.synchronous = true;  // an eager message cannot be called back
}

// One that the record left pending stays a wildcard: it accepted no message that had arrived by then.
void Replayer::receiving(Request& receive) {
    if (!is_programs(receive)) return;
    const Value number = numbers_.add(receive);
    const bool is_wildcard = receive.envelope.source == any_source;
    if (is_wildcard) expect(Kind::wildcard, number);
    if (has_seen_trouble()) return;
    if (cancelled_.contains(number)) return hide(receive, hidden_receive_tag);
    const auto match = matches_.find(number);
    if (match == matches_.end()) return;
    if (!is_wildcard) depart("this receive names its source, but that in the record is from any source");
    narrow(receive, match->second);
}

void Replayer::narrow(Request& receive, Match match) {
    const Context* context = Context::all.first();
    while (context && context->id() != context_id_of(receive.envelope)) context = Context::All::after(*context);
    if (context) require_source(*context, match.source);
    if (receive.envelope.tag != any_tag) require_tag(match.source, receive.envelope.tag, match.tag);
    receive.envelope.source = match.source;
}

void Replayer::matched(Request& receive, const Arrival& message) {
    if (has_seen_trouble() || receive.phase != Phase::posted || !is_programs(receive)) return;
    if (const auto match = matches_.extract(numbers_.of(receive)))
        require_tag(message.envelope.source, message.envelope.tag, match.mapped().tag);
}

void Replayer::cancelling(const Request& request, bool& is_refused) {
    is_refused |= !has_run_out_ && (is_pending_send(request) || is_pending_receive(request)) && is_programs(request);
}

}  // namespace tern::tool::replay
