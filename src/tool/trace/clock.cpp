#include "tool/trace/clock.hpp"

#include "launch/job.hpp"
#include "p2p/transfer.hpp"

namespace tern::tool {
namespace {

constexpr Label clock_label{Channel::service, -0x7002};
constexpr int clock_round_trips = 16;

}  // namespace

// Rank 0 reads its clock about halfway through a round trip, and the shortest trip leaves the least doubt.
std::optional<ClockReading> compare_clocks() {
    const launch::Job& job = launch::job();
    if (job.local_index != 0) return {};
    const Ref<Context> everyone = make<Context>(job_context_id(), Group::range({job.id, 0}, job.size));
    Nanoseconds theirs = 0;
    const Buffer question = Buffer::of_bytes(nullptr, 0);
    const Buffer answer = Buffer::of_bytes(&theirs, sizeof theirs);

    if (job.rank == 0) {
        for (int machine = 1; machine < job.placement.machine_count(); ++machine) {
            const int asker = job.placement.rank_at({machine, 0});
            for (int trip = 0; trip < clock_round_trips; ++trip) {
                receive_now(question, asker, clock_label, *everyone);
                theirs = monotonic_time();
                send_now(answer, asker, clock_label, *everyone);
            }
        }
        return {};
    }

    ClockReading best{};
    Nanoseconds shortest = std::numeric_limits<Nanoseconds>::max();
    for (int trip = 0; trip < clock_round_trips; ++trip) {
        const Nanoseconds asked = monotonic_time();
        send_now(question, 0, clock_label, *everyone);
        receive_now(answer, 0, clock_label, *everyone);
        const Nanoseconds duration = monotonic_time() - asked;
        if (duration >= shortest) continue;
        shortest = duration;
        best = {asked + duration / 2, theirs - (asked + duration / 2)};
    }
    return best;
}

}  // namespace tern::tool
