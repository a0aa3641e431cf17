#include "tern/report/waiting.hpp"

#include <algorithm>
#include <tuple>

namespace tern::command {
namespace {

// Messages with one envelope are received in the order in which they were sent.
void blame_late_senders(Trace& trace, std::vector<Blame>& blame) {
    const auto in_turn = [](const Trace::Message& a, const Trace::Message& b) {
        return std::pair(a.envelope.key(), a.time) < std::pair(b.envelope.key(), b.time);
    };
    std::sort(trace.sends.begin(), trace.sends.end(), in_turn);
    std::sort(trace.receives.begin(), trace.receives.end(), in_turn);
    auto send = trace.sends.begin();
    for (const Trace::Message& receive : trace.receives) {
        while (send != trace.sends.end() && send->envelope.key() < receive.envelope.key()) ++send;
        if (send == trace.sends.end() || send->envelope.key() != receive.envelope.key()) continue;
        const Nanoseconds sent = std::min(send++->time, receive.time);
        if (sent > receive.since && receive.envelope.from != receive.envelope.to)
            blame[receive.envelope.from].by_late_sends += sent - receive.since;
    }
}

void blame_last_to_meet(Trace& trace, std::vector<Blame>& blame) {
    std::vector<Trace::Meeting>& all = trace.meetings;
    std::sort(all.begin(), all.end(), [](const Trace::Meeting& a, const Trace::Meeting& b) {
        return std::tie(a.communicator, a.number, b.begin) < std::tie(b.communicator, b.number, a.begin);
    });
    const Trace::Meeting* last = nullptr;
    for (const Trace::Meeting& each : all) {
        if (!last || last->communicator != each.communicator || last->number != each.number) last = &each;
        // One that left before the last came, as a broadcast's root may, was not waiting for it.
        if (each.end >= last->begin) blame[last->rank].by_late_collectives += last->begin - each.begin;
    }
}

}  // namespace

std::vector<Blame> assign_blame(Trace& trace) {
    std::vector<Blame> blame(trace.ranks);
    blame_late_senders(trace, blame);
    blame_last_to_meet(trace, blame);
    return blame;
}

}  // namespace tern::command
