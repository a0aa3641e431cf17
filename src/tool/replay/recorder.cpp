#include "tool/replay/recorder.hpp"

#include <array>

#include "tool/replay/clock.hpp"

namespace tern::tool::replay {

void Recorder::sending(Request& send) {
    note_transfer_for_clock();
    if (is_programs(send)) numbers_.add(send);
}

void Recorder::receiving(Request& receive) {
    note_transfer_for_clock();
    if (!is_programs(receive)) return;
    const Value number = numbers_.add(receive);
    if (receive.envelope.source == any_source) file.append(Kind::wildcard, number);
}

// Messages from one source keep their order, so a wildcard in the tag alone leaves nothing to timing.
void Recorder::matched(Request& receive, const Arrival& message) {
    if (is_posted_wildcard(receive))
        file.append(Kind::matched, numbers_.of(receive), std::array{message.envelope.source, message.envelope.tag});
}

void Recorder::cancelled(const Request& transfer) {
    if (is_programs(transfer)) file.append(Kind::cancelled, numbers_.of(transfer));
}

}  // namespace tern::tool::replay
