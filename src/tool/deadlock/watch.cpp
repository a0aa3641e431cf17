#include "tool/deadlock/watch.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "engine/waiter.hpp"
#include "p2p/group.hpp"
#include "protocol/flow_control.hpp"
#include "survey/stack.hpp"
#include "survey/status_file.hpp"
#include "tool/check/held_sends.hpp"
#include "tool/deadlock/doubt.hpp"
#include "tool/deadlock/judge.hpp"
#include "tool/deadlock/poller.hpp"
#include "tool/deadlock/wait_state.hpp"

namespace tern::tool {
namespace {

// A wait that has lasted this long is worth a status file and a snapshot.
constexpr Nanoseconds long_wait = 500'000'000;
constexpr Nanoseconds nap_with_unsent_messages = 5'000'000;
// The second nap, of 8 ms, begins after the one in which a wake-up can have been missed.
constexpr int naps_of_stillness = 2;
constexpr Nanoseconds polling_of_stillness = 50'000'000;

// A thread of the program's that is in a wait and has napped there.
struct Sleeper {
    const Waiter* waiter;
    const char* procedure;
    int thread;
    const void* thread_pointer;
    std::optional<survey::Stack> caller;  // found when the wait is long
    std::uint64_t notes_seen = 0;         // when it last found its condition false
    std::uint64_t packets_seen = 0;
};

class Watch {
public:
    Nanoseconds watch(const Waiter& waiter) {
        const Nanoseconds now = monotonic_time();
        Sleeper& sleeper = sleeper_of(waiter);
        const std::uint64_t packets = tree_.channel.packets_received();
        const bool changed = std::exchange(sleeper.packets_seen, packets) != packets;
        sleeper.notes_seen = notes();
        if (const Nanoseconds long_from = waiter.long_since() + long_wait; now < long_from) return long_from - now;
        if (!sleeper.caller || changed) {
            if (!sleeper.caller) sleeper.caller = survey::programs_stack();
            status_file_.post(states());
        }
        if (release_overdue_sends(now)) return 0;
        if (is_still(packets) && advance_snapshot(now, false)) return 0;
        const bool is_root = SnapshotTree::is_root();
        if (!tree_.channel.flush()) return nap_with_unsent_messages;
        return is_root && judge_.next_question() > now ? judge_.next_question() - now : long_wait;
    }

    void watch_poll(const Envelope* subject) {
        const Nanoseconds now = monotonic_time();
        const std::uint64_t packets = tree_.channel.packets_received();
        poller_.look(now, packets);
        if (poller_.has_received()) return;
        if (!poll_ || poller_.expiry() > poll_->expiry + long_wait) post_poll(subject);
        if (poller_.has_worked())
            ++waits_begun_and_ended_;
        else if (is_still(packets))
            advance_snapshot(now, true);
        tree_.channel.flush();
    }

    void forget(const Waiter& waiter) {
        const auto sleeper = find(waiter);
        if (sleeper == sleepers_.end()) return;
        const bool posted = sleeper->caller.has_value();
        sleepers_.erase(sleeper);
        ++waits_begun_and_ended_;
        if (posted) status_file_.post(states());
    }

    void handle(const transport::Packet& packet) {
        ++notes_;
        tree_.handle(packet);
    }

private:
    std::uint64_t notes() const { return notes_ + losses.count(); }

    std::vector<Sleeper>::iterator find(const Waiter& waiter) {
        return std::find_if(sleepers_.begin(), sleepers_.end(),
                            [&](const Sleeper& each) { return each.waiter == &waiter; });
    }

    Sleeper& sleeper_of(const Waiter& waiter) {
        if (const auto known = find(waiter); known != sleepers_.end()) return *known;
        poll_.reset();
        ++waits_begun_and_ended_;
        const auto thread = static_cast<pid_t>(syscall(SYS_gettid));
        return sleepers_.emplace_back(Sleeper{&waiter, core_lock.holder(), thread, __builtin_thread_pointer()});
    }

    void post_poll(const Envelope* subject) {
        poll_ = describe_wait(core_lock.holder(), subject, __builtin_thread_pointer());
        poll_->activity = poller_.has_worked() ? "works, and polls" : "polls";
        poll_->expiry = poller_.expiry();
        poll_->stack = survey::programs_stack();
        if (poller_.has_worked()) poll_->waits_for.clear();
        status_file_.post(states());
    }

    // Tells whether one of the whole job has been weighed.
    bool advance_snapshot(Nanoseconds now, bool polls) {
        if (SnapshotTree::is_root()) judge_.consider_asking(now);
        std::optional<Snapshot> all = tree_.advance([&](Question asked) { return snapshot(asked, polls); });
        if (all) judge_.weigh(std::move(*all), now);
        return all.has_value();
    }

    bool is_still(std::uint64_t packets) const {
        const auto is_current = [&](const Sleeper& each) {
            return each.caller && each.notes_seen == notes() && each.packets_seen == packets;
        };
        bool in_bulk = false;  // such a send completes with no packet
        Request::for_each([&](const Request& request) { in_bulk |= request.phase == Phase::in_bulk; });
        bool has_output = false;
        engine.for_each_shard([&](const Shard& shard) { has_output |= !shard.peers_with_output.empty(); });
        return !in_bulk && !has_output && std::all_of(sleepers_.begin(), sleepers_.end(), is_current);
    }

    survey::RankStates states() const {
        survey::RankStates all;
        for (const Sleeper& each : sleepers_)
            if (each.caller)
                all.emplace_back(describe_wait(each.procedure, each.waiter->subject(), each.thread_pointer)).stack =
                    *each.caller;
        if (poll_ && poll_->expiry > monotonic_time()) all.push_back(*poll_);
        return all;
    }

    Snapshot snapshot(Question question, bool polls) {
        std::vector<int> threads(sleepers_.size());
        std::transform(sleepers_.begin(), sleepers_.end(), threads.begin(), std::mem_fn(&Sleeper::thread));
        return {waits_begun_and_ended_ + tree_.channel.packets_received(),
                tree_.channel.packets_in_network(),
                engine.transport().meets_other_jobs(),
                holds_sends(),
                question.give_way && relax_flow_control(),
                polls,
                polls ? fmt::format("rank {} polls", this_process().rank) : doubts_.look(threads),
                question.with_states ? states() : survey::RankStates()};
    }

    std::vector<Sleeper> sleepers_;
    std::uint64_t waits_begun_and_ended_ = 0;
    std::uint64_t notes_ = 0;
    Poller poller_;
    std::optional<survey::RankState> poll_;
    survey::StatusFile status_file_;
    DoubtFinder doubts_;
    SnapshotTree tree_;
    Judge judge_{tree_};
};

Watch& the_watch() {
    static Watch& watch = *new Watch;
    return watch;
}

Nanoseconds watch_wait(const Waiter& waiter) {
    const bool is_programs_thread = *core_lock.holder() != '\0';
    if (!is_programs_thread || !engine.is_running()) return long_wait;
    engine.hooks.naps_before_watch.store(naps_of_stillness, std::memory_order_relaxed);
    const ErrnoKeeper keeper;
    return the_watch().watch(waiter);
}

void watch_poll(const Envelope* subject) {
    if (!is_poll(core_lock.holder()) || !engine.is_running()) return;
    const ErrnoKeeper keeper;
    the_watch().watch_poll(subject);
}

void forget_wait(const Waiter& waiter) noexcept {
    const ErrnoKeeper keeper;
    the_watch().forget(waiter);
}

void handle_snapshot_packet(Shard& /*first*/, const transport::Packet& packet) {
    engine.hooks.naps_before_watch.store(naps_of_stillness, std::memory_order_relaxed);
    engine.hooks.polling_before_watch.store(polling_of_stillness, std::memory_order_relaxed);
    if (packet.sender.job == this_process().job) the_watch().handle(packet);
}

}  // namespace

void install_deadlock_watch() {
    engine.hooks.watch_wait = watch_wait;
    engine.hooks.watch_poll = watch_poll;
    engine.hooks.forget_wait = forget_wait;
    engine.set_handler(PacketKind::snapshot, handle_snapshot_packet);
}

}  // namespace tern::tool
