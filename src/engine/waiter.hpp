// The one way to wait for progress. A waiting thread spins, then yields, then sleeps.
// If it holds only one shard, it also serves the others while nobody else does.
#pragma once

#include "engine/progress.hpp"

namespace tern {

// One thread's way from spinning to sleep.
class Waiter {
public:
    // The subject tells the tools what is awaited: it is a request's envelope or a probe's.
    explicit Waiter(const Envelope* subject = nullptr) : subject_(subject) {}
    Waiter(const Waiter&) = delete;
    Waiter& operator=(const Waiter&) = delete;
    ~Waiter() {
        if (is_long_) [[unlikely]]
            get_up();
    }

    void step() {
        if (!progress()) return idle();
        idle_rounds_ = 0;
        if (!core_lock.biased_to_caller()) [[unlikely]]
            let_others_in();
    }

    // If this is false, other threads have run, so the condition must be looked at again.
    bool may_end() const { return likely(!watched_) || has_all_shards(); }

    const Envelope* subject() const { return subject_; }
    Nanoseconds long_since() const { return long_since_; }

private:
    void idle();
    void spin_unlocked();
    void yield_or_sleep();
    void sleep(transport::Doorbell::Listeners listeners, bool briefly);
    void disarm();
    void get_up();
    void let_others_in();
    static bool has_all_shards();

    const Envelope* subject_;
    int idle_rounds_ = 0;
    bool is_long_ = false;  // it has finished spinning at least once, which sets the fields without a value here
    bool armed_ = false;
    bool watched_ = false;
    int own_shard_;  // it holds all while it is watched
    int naps_;       // since it was last disturbed
    transport::Doorbell::Ticket ticket_;
    Nanoseconds long_since_;
    Nanoseconds sleep_from_;
    Nanoseconds nap_;
};

// Makes progress until the condition, which is evaluated under the lock, holds. Other threads may run meanwhile.
template <class Condition>
void wait_until(Condition&& done, const Envelope* subject = nullptr) {
    if (done()) return;
    Waiter waiter(subject);
    do waiter.step();
    while (!done() || (!waiter.may_end() && !done()));
}

void wait_for_active(const Request& request);

// It returns early only for a receive of the program's that a loss has interrupted.
inline void wait_for(const Request& request) {
    if (unlikely(request.active())) wait_for_active(request);
}

// Progress for a call that must not block. It works until `done(argument)` or until there is nothing to do; a
// program that keeps calling in vain gives up its core to those who need it. The subject is as for a Waiter.
bool poll_until(bool (*done)(const void*), const void* argument, const Envelope* subject);

template <class Condition>
bool poll_until(const Condition& done, const Envelope* subject = nullptr) {
    return done() || poll_until([](const void* call) -> bool { return (*static_cast<const Condition*>(call))(); },
                                &done, subject);
}

// Yields the core without letting go of the lock, unless yields have lately cost whole time slices.
bool try_yield();

Pace initial_pace();

// See Doorbell for the first. The other bounds the harm of a ring that is lost, as when its ringer is stopped.
inline constexpr Nanoseconds first_nap = 1'000'000;
inline constexpr Nanoseconds longest_nap = 500'000'000;

}  // namespace tern
