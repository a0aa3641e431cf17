#include "tool/deadlock/judge.hpp"

#include "base/error.hpp"
#include "base/settings.hpp"
#include "launch/client.hpp"
#include "survey/report.hpp"
#include "tool/check/findings.hpp"
#include "tool/contexts.hpp"

namespace tern::tool {
namespace {

// Threads must stay idle for this long. It is many ticks of the kernel's clock of processor time.
constexpr Nanoseconds time_between_snapshots = 300'000'000;
// Until a job that may yet go on is reported.
constexpr Nanoseconds time_to_bear_doubt = 10'000'000'000;
constexpr Nanoseconds longest_time_between_snapshots = 5'000'000'000;

// In the order of the setting's choices.
enum class OnDeadlock { end, report, ignore };
OnDeadlock on_deadlock() { return static_cast<OnDeadlock>(setting(Setting::deadlock)); }

std::string note_on_lost_ranks() {
    const std::vector<int> lost = lost_ranks();
    if (lost.empty()) return "";
    return fmt::format("; {} {} lost", survey::describe_ranks(lost), lost.size() == 1 ? "was" : "were");
}

}  // namespace

void Judge::consider_asking(Nanoseconds now) {
    if (!tree_.under_way() && now >= next_question_)
        tree_.begin({.give_way = stalled_ && !polls_, .with_states = proposed_ != Verdict::none});
}

// A verdict takes two stalled snapshots, and so flow control has had its chance in the second.
void Judge::weigh(Snapshot snapshot, Nanoseconds now) {
    const std::pair activity(snapshot.activity, losses.count());
    const bool same = std::exchange(last_activity_, activity) == activity;
    stalled_ = same && !snapshot.gave_way && (snapshot.packets_in_network == 0 || snapshot.meets_other_jobs);
    polls_ = snapshot.polls;
    if (!stalled_) stalled_since_ = now;
    if (snapshot.gave_way && snapshot.doubt.empty() && setting(Setting::check) && !std::exchange(has_given_way_, true))
        announce_finding(Severity::error,
                         "the job goes on only if sends are buffered beyond the limit of flow control");
    const Verdict verdict = stalled_ ? verdict_on(snapshot, now - stalled_since_) : Verdict::none;
    if (verdict != Verdict::none && std::exchange(proposed_, verdict) != verdict) return;
    proposed_ = Verdict::none;
    if (verdict != Verdict::none) pronounce(verdict, std::move(snapshot));
    next_question_ =
        now + std::min(time_between_snapshots + (now - stalled_since_) / 4, longest_time_between_snapshots);
}

Judge::Verdict Judge::verdict_on(const Snapshot& snapshot, Nanoseconds stalled_for) const {
    if (on_deadlock() == OnDeadlock::ignore) return Verdict::none;
    if (snapshot.holds_sends && !snapshot.polls) return Verdict::needs_buffering;
    if (snapshot.doubt.empty())
        return has_warned_ && on_deadlock() != OnDeadlock::end ? Verdict::none : Verdict::deadlock;
    return stalled_for >= time_to_bear_doubt && !has_warned_ ? Verdict::perhaps_deadlock : Verdict::none;
}

void Judge::pronounce(Verdict verdict, Snapshot snapshot) {
    std::string states = survey::describe_states(std::move(snapshot.states));
    states.pop_back();
    if (!setting_text(Setting::replay).empty())
        states +=
            "\n  if the recorded run went on, the replay has departed from it, and waits for its outcomes in vain";
    const std::string& doubt = snapshot.doubt;
    if (verdict == Verdict::needs_buffering) {
        if (doubt.empty())
            announce_finding(Severity::error, "the job goes on only if sends are buffered\n" + states);
        else
            announce_finding(Severity::note,
                             fmt::format("the job may need sends to be buffered, but {}\n{}", doubt, states));
        return tree_.order_end_of_holding();
    }
    const std::string report =
        verdict == Verdict::deadlock
            ? fmt::format("tern: deadlock: no rank can ever go on{}\n{}", note_on_lost_ranks(), states)
            : fmt::format("tern: possible deadlock: all ranks have waited for {} s, but {}, so the job goes on{}\n{}",
                          time_to_bear_doubt / 1'000'000'000, doubt, note_on_lost_ranks(), states);
    if (verdict == Verdict::deadlock && on_deadlock() == OnDeadlock::end) launch::abort_job(1, report);
    launch::print_message(report);
    has_warned_ = true;
}

}  // namespace tern::tool
