#include "tool/trace/clock.hpp"

#include "launch/job.hpp"
#include "p2p/transfer.hpp"

namespace tern::tool {
namespace {

constexpr Label clock_label{Channel::service, -0x7002};
constexpr int clock_round_trips = 16;

void answer_questions(int asker, const Context& among) try {
    for (int trip = 0; trip < clock_round_trips; ++trip) {
        receive_now(Buffer::of_bytes(nullptr, 0), asker, clock_label, among);
        const Nanoseconds now = monotonic_time();
        send_now(Buffer::of_bytes(&now, sizeof now), asker, clock_label, among);
    }
} catch (const Error& error) {
    if (!is_failure(error.error_class())) throw;
}

// Rank 0 reads its clock about halfway through a round trip, and the shortest trip leaves the least doubt.
std::optional<ClockReading> ask_for_time(int rank_0, const Context& among) try {
    ClockReading best{};
    Nanoseconds shortest = std::numeric_limits<Nanoseconds>::max();
    for (int trip = 0; trip < clock_round_trips; ++trip) {
        const Nanoseconds asked = monotonic_time();
        Nanoseconds theirs = 0;
        send_now(Buffer::of_bytes(nullptr, 0), rank_0, clock_label, among);
        receive_now(Buffer::of_bytes(&theirs, sizeof theirs), rank_0, clock_label, among);
        const Nanoseconds duration = monotonic_time() - asked;
        if (duration >= shortest) continue;
        shortest = duration;
        best = {asked + duration / 2, theirs - (asked + duration / 2)};
    }
    return best;
} catch (const Error& error) {
    if (!is_failure(error.error_class())) throw;
    return {};
}

}  // namespace

std::optional<ClockReading> compare_clocks(const Context& among) {
    const launch::Job& job = launch::job();
    const int rank_0 = among.group().rank_of({job.id, 0});
    if (job.local_index != 0 || rank_0 == undefined) return {};
    if (job.rank != 0) return ask_for_time(rank_0, among);
    for (int machine = 1; machine < job.placement.machine_count(); ++machine) {
        const int asker = among.group().rank_of({job.id, job.placement.rank_at({machine, 0})});
        if (asker != undefined) answer_questions(asker, among);
    }
    return {};
}

}  // namespace tern::tool
