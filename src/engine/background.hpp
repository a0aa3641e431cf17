// Has the progress thread carry on what the program has started, while the program computes.
//
// A call that returns with such work pending makes sure that a timer is set. When that runs out, the thread glances at
// the shards. If the program has been there meanwhile, it only sets the timer again. Otherwise it borrows the lock,
// works until nothing moves, and sleeps on the doorbell. Glances come sooner while they help, and later while they do
// not, so a program that waits at once pays about one a millisecond.
#pragma once

#include <atomic>

#include "base/system.hpp"
#include "transport/doorbell.hpp"

namespace tern {

struct Shard;

class Background {
public:
    // Count the pending work, under any shard. If no thread can be had, the work waits for the program's next call.
    void add_work() {
        pending_.fetch_add(1, std::memory_order_seq_cst);  // this and the load pair with glance()
        if (!timer_is_set_.load(std::memory_order_seq_cst)) call_for_glance();
    }
    void remove_work() {
        pending_.fetch_sub(1, std::memory_order_relaxed);
        note_step();
    }
    // For work that cannot wait for the program. Throws if no thread can be had.
    void require_thread();
    // For work that no packet brings.
    void call_at_once();

    // A thread that waits for long does all work itself.
    static void begin_long_wait();
    void end_long_wait();

    // Something that the program has left pending has advanced.
    void note_step() { has_stepped_.store(true, std::memory_order_relaxed); }

    // Another thread can find this true only while the progress thread runs a callback or a file access.
    bool is_working() const { return working_.load(std::memory_order_relaxed); }

    // Ends the thread, and lets go of the lock meanwhile.
    void stop();

private:
    struct Sources;

    // A program that computes for less than this gains nothing, as a visit takes some 10 microseconds of its core.
    static constexpr Nanoseconds shortest_pace = 31'250;
    static constexpr Nanoseconds longest_pace = 1'000'000;

    bool is_needed() const;
    void call_for_glance() noexcept;
    void set_glance();

    // On the progress thread.
    void glance(bool by_timer);
    Nanoseconds serve(Shard* only);
    bool work_until_idle(Shard* only, bool& is_stalled);

    std::atomic<Count> pending_ = 0;
    std::atomic<bool> timer_is_set_ = false;  // for a glance, not just for a nap
    std::atomic<bool> has_stepped_ = false;
    std::atomic<bool> working_ = false;
    std::atomic<bool> has_thread_ = false;
    std::atomic<Nanoseconds> pace_ = shortest_pace;
    Sources* sources_ = nullptr;

    // The thread's own.
    transport::Doorbell::Ticket ticket_ = 0;  // zero unless it has armed the doorbell
};

}  // namespace tern
