#include "engine/background.hpp"

#include <mutex>

#include "engine/outbox.hpp"
#include "engine/waiter.hpp"
#include "transport/progress_thread.hpp"

namespace tern {
namespace {

using transport::Doorbell;

// The next packet of a transfer or an epoch comes sooner than this, and falling asleep and waking take as long.
constexpr Nanoseconds linger_time = 30'000;

constinit std::mutex starting_thread;

struct Working {
    explicit Working(std::atomic<bool>& flag) : flag(flag) { flag.store(true, std::memory_order_relaxed); }
    ~Working() { flag.store(false, std::memory_order_relaxed); }

    std::atomic<bool>& flag;
};

void forget_attendance() {
    engine.for_each_shard([](Shard& shard) { shard.attended.store(false, std::memory_order_relaxed); });
}

}  // namespace

struct Background::Sources {
    transport::Timer timer{[] { engine.background.glance(true); }};
    transport::DoorbellSocket bell{engine.transport().doorbell(), [] { engine.background.glance(false); }};
};

void Background::begin_long_wait() { engine.transport().doorbell().count_waiters(1); }

void Background::end_long_wait() {
    engine.transport().doorbell().count_waiters(-1);
    if (is_needed() && !timer_is_set_.load(std::memory_order_seq_cst)) call_for_glance();
}

bool Background::is_needed() const {
    return pending_.load(std::memory_order_seq_cst) > 0 && !engine.transport().doorbell().has_waiters();
}

void Background::require_thread() {
    if (has_thread_.load(std::memory_order_acquire)) return;
    const ErrnoKeeper keeper;
    const std::lock_guard lock(starting_thread);
    if (!sources_) sources_ = new Sources;
    transport::start_progress_thread();
    has_thread_.store(true, std::memory_order_release);
}

// After a failure the flag stays set, so that nobody tries again.
[[gnu::noinline]] void Background::call_for_glance() noexcept try {
    if (!engine.is_running() || timer_is_set_.exchange(true, std::memory_order_seq_cst)) return;
    require_thread();
    set_glance();
} catch (const std::exception&) {
}

void Background::call_at_once() {
    pace_.store(shortest_pace, std::memory_order_relaxed);
    timer_is_set_.store(false, std::memory_order_seq_cst);
    call_for_glance();
}

void Background::set_glance() {
    forget_attendance();
    sources_->timer.set(pace_.load(std::memory_order_relaxed));
}

void Background::stop() {
    {
        const Unlocked unlocked;
        transport::stop_progress_thread();
    }
    has_thread_.store(false, std::memory_order_relaxed);
    timer_is_set_.store(false, std::memory_order_relaxed);
    if (std::exchange(ticket_, 0) != 0) engine.transport().doorbell().disarm(Doorbell::progress_thread);
}

void Background::glance(bool by_timer) {
    // The network may have started the thread. This pairs with require_thread().
    if (!has_thread_.load(std::memory_order_acquire)) return void(timer_is_set_.store(false));
    timer_is_set_.store(true, std::memory_order_relaxed);
    has_stepped_.store(false, std::memory_order_relaxed);
    const bool was_listening = ticket_ != 0;
    Nanoseconds nap = 0;
    if (is_needed() && !core_lock.favourite_is_inside()) {
        bool any_attended = false;
        engine.for_each_shard([&](Shard& shard) { any_attended |= shard.attended.load(std::memory_order_relaxed); });
        if (!any_attended) {
            nap = serve(nullptr);
        } else {
            engine.for_each_shard([&](Shard& shard) {
                if (!shard.attended.load(std::memory_order_relaxed)) serve(&shard);
            });
        }
    }
    if (has_stepped_.load(std::memory_order_relaxed) && (nap > 0 || pending_.load(std::memory_order_relaxed) == 0)) {
        pace_.store(shortest_pace, std::memory_order_relaxed);
    } else if (by_timer && !was_listening) {
        pace_.store(std::min(2 * pace_.load(std::memory_order_relaxed), longest_pace), std::memory_order_relaxed);
    }
    if (nap > 0) return;
    if (std::exchange(ticket_, 0) != 0) engine.transport().doorbell().disarm(Doorbell::progress_thread);
    if (is_needed()) return set_glance();
    // From here on the program sets the timer when it leaves new work. It may just have found that needless.
    timer_is_set_.store(false, std::memory_order_seq_cst);
    if (is_needed()) call_for_glance();
}

// Works on one shard, or on all. Returns the time to nap if it then listens to the doorbell, and otherwise zero.
Nanoseconds Background::serve(Shard* only) {
    const Locked locked(only ? only->index() : all_shards);
    const Working working(working_);
    Doorbell& doorbell = engine.transport().doorbell();
    bool is_stalled = false;
    if (!engine.is_running() || !work_until_idle(only, is_stalled) || only || !is_needed()) return 0;

    Doorbell::Listeners listeners = Doorbell::progress_thread;
    engine.for_each_shard([&](Shard& shard) {
        if (!shard.peers_with_output.empty()) listeners |= Doorbell::waiting_for_room;
    });
    const bool has_had_first_nap = ticket_ != 0 && !doorbell.rang_since(ticket_) && (listeners & ~ticket_) == 0;
    const Nanoseconds nap = has_had_first_nap && !is_stalled ? longest_nap : first_nap;
    ticket_ = doorbell.arm(listeners);
    engine.for_each_shard(request_room);
    bool moved = false;
    engine.for_each_shard([&](Shard& shard) { moved |= progress_on(shard, Runner::progress_thread); });
    moved ? doorbell.ring(Doorbell::progress_thread) : engine.transport().prepare_to_sleep(nap);
    sources_->timer.set(nap);
    timer_is_set_.store(false, std::memory_order_relaxed);  // under the lock, so the program's next work sees it
    return nap;
}

// Returns false if the program wants the lock back.
bool Background::work_until_idle(Shard* only, bool& is_stalled) {
    Nanoseconds idle_from = 0;
    while (!core_lock.wanted()) {
        bool moved = false;
        Stall stall = Stall::none;
        const Nanoseconds now = monotonic_time();
        const auto work = [&](Shard& shard) {
            if (progress_on(shard, Runner::progress_thread)) return void(moved = true);
            stall = std::max(stall, resolve_stalls(shard, now));
        };
        only ? work(*only) : engine.for_each_shard(work);
        if (moved || stall == Stall::resolved) {
            idle_from = 0;
            continue;
        }
        if (idle_from == 0) idle_from = now;
        const bool lingers = stall == Stall::suspected ||
                             (has_stepped_.load(std::memory_order_relaxed) && is_needed() && !engine.is_crowded());
        if (!lingers || now - idle_from > linger_time) {
            is_stalled = stall == Stall::suspected;
            return true;
        }
        relax_core();
    }
    return false;
}

}  // namespace tern
