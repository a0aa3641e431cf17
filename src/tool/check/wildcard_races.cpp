#include "tool/check/wildcard_races.hpp"

#include "survey/report.hpp"
#include "tool/check/held_sends.hpp"
#include "tool/check/request_guards.hpp"
#include "tool/contexts.hpp"

namespace tern::tool {
namespace {

// These bound the work for one message.
constexpr std::size_t most_recent_matches = 16;
constexpr std::size_t longest_searched_queue = 1024;

}  // namespace

void WildcardRaces::matched(const Request& receive, const Arrival& message) {
    const TransferGuard* transfer = TransferGuard::of(receive);
    if (transfer) {
        for (const Match& match : recent_)
            if (match.number < transfer->number()) compare(match, message);
    }
    if (transfer && receive.envelope.source == any_source) {
        const Match match{receive.envelope, message.envelope.source, transfer->number(), transfer->guard().site()};
        if (const UnexpectedQueue& waiting = Shard::of(receive).unexpected; waiting.size() <= longest_searched_queue)
            waiting.for_each([&](const Message& other) { compare(match, other); });
        if (recent_.size() == most_recent_matches) recent_.pop_front();
        recent_.push_back(match);
    }
    // The sender of a synchronous message learns of the match.
    if (message.send != 0 && !is_held(message.envelope, message.note)) forget();
}

void WildcardRaces::arrived_unexpected(const Arrival& message) const {
    for (const Match& match : recent_) compare(match, message);
}

void WildcardRaces::compare(const Match& match, const Arrival& message) {
    const Envelope& other = message.envelope;
    if (other.context != match.pattern.context || other.source == match.source ||
        (match.pattern.tag != any_tag && match.pattern.tag != other.tag))
        return;
    report_fault(Fault::race, Severity::note, match.site, [&] {
        return fmt::format(
            "the receive from MPI_ANY_SOURCE on {} matched rank {}, but could have matched rank {}; runs may differ",
            survey::printable(ContextDirectory().name_of(other)), match.source, other.source);
    });
}

}  // namespace tern::tool
