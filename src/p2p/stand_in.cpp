#include "p2p/stand_in.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "base/error.hpp"
#include "launch/job.hpp"
#include "p2p/engine.hpp"

namespace tern {
namespace {

// A program that has left MPI is noticed within two of these.
constexpr Nanoseconds glance_interval = 1'000'000;
// The next request of an epoch comes sooner than this, and falling asleep and waking take as long.
constexpr Nanoseconds linger_time = 30'000;

// Since Linux 6.12 a thread with a short slice runs soon after it wakes, on a busy core too, and gets no greater share.
void ask_for_short_slices() {
    struct {  // the first version of the kernel's sched_attr
        std::uint32_t size, policy;
        std::uint64_t flags;
        std::uint32_t nice, priority;
        std::uint64_t runtime, deadline, period;
    } attributes{};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
    attributes.runtime = 100'000;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

constinit bool stand_in_in_progress = false;

class StandIn {
public:
    StandIn() {
        const ErrnoKeeper keeper;
        // The new thread inherits the mask, so signals go to the program's threads.
        sigset_t all, usual;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &usual);
        errno = pthread_create(&thread_, nullptr, &run, this);
        pthread_sigmask(SIG_SETMASK, &usual, nullptr);
        if (errno != 0) fail_with_errno(ErrorClass::other, "cannot start the thread that serves windows");
    }

    ~StandIn() {
        stopping_.store(1, std::memory_order_relaxed);
        futex_wake_all(stopping_);
        signal_waiters();
        const Unlocked unlocked;
        pthread_join(thread_, nullptr);
    }

private:
    static void* run(void* self) {
        pthread_setname_np(pthread_self(), "tern-windows");
        ask_for_short_slices();
        try {
            static_cast<StandIn*>(self)->watch();
        } catch (const std::exception& error) {
            launch::abort_job(1, fmt::format("tern: rank {}: serving a window: {}", launch::job().rank, error.what()));
        }
        return nullptr;
    }

    static std::uint32_t rounds() { return progress_rounds.load(std::memory_order_relaxed); }
    bool stopping() const { return stopping_.load(std::memory_order_relaxed) != 0; }

    void watch() {
        while (!stopping()) {
            const std::uint32_t seen = rounds();
            futex_wait(stopping_, 0, glance_interval);
            if (rounds() == seen && !stopping()) work_alone(seen);
        }
    }

    // Returns when another thread has made progress.
    void work_alone(std::uint32_t own_rounds) {
        const Locked locked;
        Waiter waiter;
        Nanoseconds sleep_from = 0;
        while (rounds() == own_rounds++ && !stopping()) {
            stand_in_in_progress = true;
            const bool moved = progress();
            stand_in_in_progress = false;
            if (moved && !launch::job().crowded) sleep_from = monotonic_time() + linger_time;
            if (moved || monotonic_time() < sleep_from) {
                const Unlocked unlocked;
                core_lock.wanted() ? yield_core() : relax_core();
            } else {
                waiter.sleep();
            }
        }
    }

    pthread_t thread_{};
    std::atomic<std::uint32_t> stopping_ = 0;
};

constinit StandIn* stand_in = nullptr;
constinit int stand_in_hirers = 0;

}  // namespace

void hire_stand_in() {
    if (!stand_in) stand_in = new StandIn;
    ++stand_in_hirers;
}

void dismiss_stand_in() {
    if (--stand_in_hirers == 0) stop_stand_in();
}

bool stand_in_is_working() { return stand_in_in_progress; }

void stop_stand_in() { delete std::exchange(stand_in, nullptr); }

}  // namespace tern
