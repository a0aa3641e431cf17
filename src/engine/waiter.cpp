#include "engine/waiter.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "engine/outbox.hpp"

namespace tern {
namespace {

using transport::Doorbell;

// About 20 microseconds. A yield with nobody else to run adds a few hundred nanoseconds to a message's latency.
constexpr int spin_rounds_on_own_core = 800;
// For a core that turns out to be shared, with another job or with the very thread that we wait for.
constexpr int spin_rounds_on_shared_core = 8;
// A yield that is quicker than this found nobody else who wanted the core. On some kernels none is that quick.
constexpr Nanoseconds quickest_switch = 500;
// Whoever keeps the core for longer is computing, and yielding to it early would only cost us a time slice.
constexpr Nanoseconds longest_turn_of_a_waiter = 100'000;
// The scheduler's time slices.
constexpr Nanoseconds shortest_slice = 1'000'000;
constexpr Nanoseconds longest_slice = 10'000'000;
constexpr int most_shunning_factor = 16;
constexpr int done_spinning = 1 << 30;
// Being woken takes some 50 microseconds, about a hundredth of a wait that is this long.
constexpr Nanoseconds yield_time = 4'000'000;
constexpr int looks_without_lock = 16;
constexpr int spin_rounds_between_sweeps = 8 * looks_without_lock;
constexpr unsigned steps_between_sweeps = 1024;
constexpr int most_rounds_per_poll = 256;
// These take about as long as a switch. With a yield at every poll, HPCC on 8 ranks and 2 cores took 7 times as long.
constexpr int least_polls_per_yield = 32;
// Waits that are part of a program's normal rhythm are mostly shorter, and a person notices no delay.
constexpr Nanoseconds time_between_looks_around = 50'000'000;

Pace& own_pace() { return engine.current_shard().pace; }

// A yield to somebody who computes costs a whole time slice, while a sleeper gets its core back when it is woken.
// So after such a yield, waits go straight to sleep for a while: the longer, the more often it has just happened.
void note_yield(Pace& pace, Nanoseconds now, Nanoseconds away) {
    if (away <= shortest_slice) return;
    const bool recurs = now - away < pace.shun_yields_until + away;
    pace.shunning_factor = recurs ? std::min(4 * pace.shunning_factor, most_shunning_factor) : 1;
    pace.shun_yields_until = now + std::min(away, longest_slice) * (pace.shunning_factor - 1);
}

// Whether this thread has had to let another run since it last asked.
bool has_lost_core() {
    static constinit thread_local long switches = 0;
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return std::exchange(switches, usage.ru_nivcsw) != usage.ru_nivcsw;
}

// Yields, and learns from that how the next waits should go.
void give_way(Nanoseconds now, bool has_just_spun) {
    Nanoseconds away = -now;
    {
        const Unlocked unlocked;
        yield_core();
        away += monotonic_time();
    }
    Pace& pace = own_pace();
    note_yield(pace, now + away, away);
    if (pace.spin_rounds == 0 || !has_just_spun) return;
    const bool shared_with_waiter = away > quickest_switch && away < longest_turn_of_a_waiter && has_lost_core();
    pace.spin_rounds = shared_with_waiter ? spin_rounds_on_shared_core : spin_rounds_on_own_core;
}

void look_around_if_due(Nanoseconds now) {
    static constinit std::atomic<Nanoseconds> next_look = 0;
    if (now < next_look.load(std::memory_order_relaxed) || !engine.hooks.look_around) return;
    next_look.store(now + time_between_looks_around, std::memory_order_relaxed);
    const Relocked all;
    engine.hooks.look_around();
}

// The clock is read at every poll only while the program pauses between them.
[[gnu::noinline]] void count_fruitless_polls(Pace& pace, const Envelope* subject) {
    const Nanoseconds now = monotonic_time();
    const bool pauses = now - std::exchange(pace.last_look, now) > pace.polls_between_looks * shortest_slice;
    pace.polls_counted += ((pace.fruitless_polls - 1) & (pace.polls_between_looks - 1)) + 1;
    pace.polls_between_looks = pauses ? 1 : std::min(2 * pace.polls_between_looks, least_polls_per_yield);
    if (pace.next_poll_watch == 0)
        pace.next_poll_watch = now + engine.hooks.polling_before_watch.load(std::memory_order_relaxed);
    if (now < pace.next_poll_watch || !engine.hooks.watch_poll) return;
    pace.next_poll_watch = now + time_between_looks_around;
    const Relocked all;
    engine.hooks.watch_poll(subject);
}

// What an idle thread has found when it looked beyond its own queues.
struct Sweep {
    Stall stall = Stall::none;
    Doorbell::Listeners listeners = 0;  // for the shards that it has looked at
    bool left_some_out = false;         // as other threads are busy there

    void look_at(Shard& shard, Nanoseconds now) {
        stall = std::max(stall, resolve_stalls(shard, now));
        listeners |= Doorbell::on_shard(shard.index());
        if (!shard.peers_with_output.empty()) listeners |= Doorbell::waiting_for_room;
    }
};

// A call must let all of its process's transfers go on, and those on another shard may have no thread of their own.
Sweep sweep_shards(Nanoseconds now, bool is_armed) {
    Sweep sweep;
    for_each_held_shard([&](Shard& shard) { sweep.look_at(shard, now); });
    const int held = core_lock.held();
    if (held == all_shards) return sweep;
    Pace& pace = own_pace();
    engine.for_each_shard([&](Shard& other) {
        if (other.index() == held) return;
        const std::uint32_t moves = other.moves.load(std::memory_order_relaxed);
        if (std::exchange(pace.moves_seen[other.index()], moves) != moves) return void(sweep.left_some_out = true);
        const Relocked there(other.index());
        if (is_armed) request_room(other);
        if (progress_on(other, Runner::program)) sweep.stall = Stall::resolved;
        for (int round = 0; round < most_rounds_per_poll && progress_on(other, Runner::program);) ++round;
        sweep.look_at(other, now);
    });
    return sweep;
}

bool hurry_held_receives() {
    bool any = false;
    for_each_held_shard([&](Shard& shard) {
        if (!shard.receives_that_may_get.empty()) any |= resolve_stalls(shard, monotonic_time()) == Stall::resolved;
    });
    return any;
}

}  // namespace

Pace initial_pace() { return {.spin_rounds = engine.is_crowded() ? 0 : spin_rounds_on_own_core}; }

[[gnu::flatten]] void wait_for_active(const Request& request) {
    wait_until([&] { return request.is_due(); }, &request.envelope);
}

bool poll_until(bool (*done)(const void*), const void* argument, const Envelope* subject) {
    for (int round = 0; round < most_rounds_per_poll && (progress() || hurry_held_receives()); ++round) {
        own_pace().fruitless_polls = 0;
        own_pace().next_poll_watch = 0;
        if (done(argument)) return true;
    }
    Pace& pace = own_pace();
    const bool gives_way = ++pace.fruitless_polls > std::max(pace.spin_rounds, least_polls_per_yield) ||
                           (core_lock.has_company() && core_lock.wanted());
    if ((pace.fruitless_polls & (pace.polls_between_looks - 1)) == 0 || gives_way) [[unlikely]]
        count_fruitless_polls(pace, subject);
    if (!gives_way && (core_lock.held() == all_shards || pace.fruitless_polls % least_polls_per_yield != 0))
        return false;
    const Nanoseconds now = monotonic_time();
    sweep_shards(now, false);
    if (!gives_way) return false;
    pace.fruitless_polls = 0;
    look_around_if_due(now);
    give_way(now, true);
    return false;
}

[[gnu::noinline]] bool try_yield() {
    const Nanoseconds before = monotonic_time();
    if (before < own_pace().shun_yields_until) return false;
    yield_core();
    const Nanoseconds after = monotonic_time();
    note_yield(own_pace(), after, after - before);
    return true;
}

// A thread that holds all shards listens to all.
void signal_other_threads(int index) {
    Shard& shard = engine.shard(std::max(index, 0));
    shard.signals.store(shard.signals.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    engine.transport().doorbell().ring(Doorbell::on_shard(shard.index()));
}

void Waiter::idle() {
    if (idle_rounds_ >= own_pace().spin_rounds) return yield_or_sleep();
    if (!core_lock.biased_to_caller()) return spin_unlocked();
    if (++idle_rounds_ % spin_rounds_between_sweeps == 0 && hurry_held_receives()) idle_rounds_ = 0;
    relax_core();
}

// Watches from outside the lock, so that threads with work to do are not held up.
[[gnu::noinline]] void Waiter::spin_unlocked() {
    Shard* const own = core_lock.held() == all_shards ? nullptr : &engine.current_shard();
    idle_rounds_ += looks_without_lock;
    if (own && idle_rounds_ % spin_rounds_between_sweeps < looks_without_lock)
        return void(sweep_shards(monotonic_time(), false));
    bool has_packets = false;
    const auto count_signals = [&] {
        std::uint32_t signals = 0;
        const auto add = [&](const Shard& shard) {
            signals += shard.signals.load(std::memory_order_relaxed);
            has_packets |= shard.transport.has_packets();
        };
        own ? add(*own) : engine.for_each_shard(add);
        return signals;
    };
    const std::uint32_t signals = count_signals();
    const Unlocked unlocked;
    for (int look = 0; look < looks_without_lock && count_signals() == signals && !has_packets; ++look) relax_core();
}

[[gnu::noinline]] void Waiter::yield_or_sleep() {
    const Nanoseconds now = monotonic_time();
    if (!std::exchange(is_long_, true)) {
        own_shard_ = core_lock.held();
        long_since_ = now;
        Background::begin_long_wait();
    }
    const bool has_just_spun = idle_rounds_ < done_spinning;
    if (has_just_spun) {
        if (armed_) disarm();
        idle_rounds_ = done_spinning;
        sleep_from_ = now + yield_time;
    }
    const Sweep sweep = sweep_shards(now, armed_);
    if (sweep.stall == Stall::resolved) return void(idle_rounds_ = 0);
    if (!armed_ && now < sleep_from_ && now >= own_pace().shun_yields_until) return give_way(now, has_just_spun);
    sleep(sweep.listeners, sweep.left_some_out || sweep.stall == Stall::suspected);
}

// The first call only arms the doorbell, so that the caller looks at its condition once more before any sleep.
void Waiter::sleep(Doorbell::Listeners listeners, bool briefly) {
    Doorbell& doorbell = engine.transport().doorbell();
    const Doorbell::Ticket previous = armed_ ? ticket_ : 0;
    // A long nap is safe only once the bell has been armed, for the same listeners, throughout a whole first one.
    bool starts_anew = !armed_ || briefly || (listeners & ~previous) != 0;
    if (armed_) {
        if (starts_anew) {
            nap_ = first_nap;
        } else if (naps_ >= engine.hooks.naps_before_watch.load(std::memory_order_relaxed)) {
            // The watch must know that the condition was false under all shards.
            if (!has_all_shards()) return;
            watched_ = true;
            nap_ = std::clamp(engine.hooks.watch_wait(*this), first_nap, longest_nap);
        }
        if (listeners & Doorbell::on_shard(0)) engine.transport().prepare_to_sleep(nap_);
        bool was_woken = false;
        {
            const Unlocked unlocked;
            was_woken = doorbell.sleep(ticket_, nap_);
        }
        if (doorbell.rang_since(ticket_)) {
            engine.current_shard().counts.wakeups += was_woken;
            idle_rounds_ = 0;
            return disarm();
        }
        starts_anew |= was_woken && naps_ == 0;
        nap_ = std::min(8 * nap_, longest_nap);
        ++naps_;
    }
    armed_ = true;
    look_around_if_due(monotonic_time());
    for_each_held_shard([&](const Shard& shard) {
        if (!shard.peers_with_output.empty()) listeners |= Doorbell::waiting_for_room;
    });
    ticket_ = doorbell.arm(listeners);
    if (starts_anew || doorbell.rang_since(previous)) {
        nap_ = first_nap;
        naps_ = 0;
    }
    for_each_held_shard(request_room);
}

// Where threads share the lock, others may still sleep. Their listeners stay until the next ring.
[[gnu::noinline]] void Waiter::disarm() {
    armed_ = false;
    if (!core_lock.shared()) return engine.transport().doorbell().disarm(Doorbell::on_any_shard);
    core_lock.switch_to(own_shard_);
}

[[gnu::noinline]] void Waiter::get_up() {
    if (armed_ && !core_lock.shared()) disarm();
    if (watched_) {
        core_lock.switch_to(all_shards);  // may_end() has, unless an exception ends the wait
        engine.hooks.forget_wait(*this);
    }
    engine.background.end_long_wait();
}

[[gnu::noinline]] void Waiter::let_others_in() {
    if (armed_) disarm();
    // A long stream leaves no idle step in which to serve the other shards.
    if (core_lock.held() != all_shards && ++own_pace().fruitful_steps % steps_between_sweeps == 0)
        sweep_shards(monotonic_time(), false);
    if (core_lock.shared() && !core_lock.wanted()) return;
    const Unlocked unlocked;
    yield_core();
}

[[gnu::noinline]] bool Waiter::has_all_shards() {
    if (core_lock.held() == all_shards) return true;
    core_lock.switch_to(all_shards);
    return false;
}

}  // namespace tern
