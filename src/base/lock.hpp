// The one lock that guards the core. The binding holds it for each call; waiting and user callbacks let go of it.
//
// The lock is biased: it costs the first thread that calls MPI two plain stores, however many other threads
// (OpenMP, BLAS) the process has. When a second thread calls MPI it ends the bias for good, paying for the missing
// fence with membarrier(2). The lock is not recursive.
#pragma once

#include <atomic>

#include "base/types.hpp"

namespace tern {

class Lock {
public:
    // The lock is taken by storing who holds it: a procedure's name, or "" for the library's own purposes.
    void acquire(const char* holder = "") {
        if (!try_acquire_as(favourite_, holder)) [[unlikely]]
            acquire_shared(holder);
    }

    void release() {
        // Both stores pair with the acquiring loads in lock.cpp.
        (shared_ ? taken_ : favourite_inside_).store(nullptr, std::memory_order_release);
    }

    // Ask only while holding the lock.
    const char* holder() const { return (shared_ ? taken_ : favourite_inside_).load(std::memory_order_relaxed); }

    // The quick ways of Call. They fail for all but the favourite thread, and for that too after observe().
    bool try_acquire_unobserved(const char* holder) { return try_acquire_as(unobserved_favourite_, holder); }
    bool try_release_unobserved() {
        if (!is_caller(unobserved_favourite_)) [[unlikely]]
            return false;
        favourite_inside_.store(nullptr, std::memory_order_release);
        return true;
    }
    void observe() { unobserved_favourite_.store(nullptr, std::memory_order_relaxed); }

    // While this holds, no other thread has asked for the lock, so a waiting caller may keep it.
    bool biased_to_caller() const { return is_caller(favourite_); }

    // Whether several threads use the core. Ask only while holding the lock.
    bool shared() const { return shared_; }

    // Whether a thread has been waiting for the lock for a while.
    bool wanted() const { return starving_.load(std::memory_order_relaxed) > 0; }

private:
    using Thread = std::atomic<const void*>;

    static bool is_caller(const Thread& thread) {
        return likely(thread.load(std::memory_order_relaxed) == __builtin_thread_pointer());
    }

    bool try_acquire_as(const Thread& favourite, const char* holder) {
        if (!is_caller(favourite)) [[unlikely]]
            return false;
        favourite_inside_.store(holder, std::memory_order_relaxed);
        std::atomic_signal_fence(std::memory_order_seq_cst);  // pairs with the membarrier in end_bias()
        if (is_caller(favourite)) [[likely]]
            return true;
        favourite_inside_.store(nullptr, std::memory_order_release);
        return false;
    }

    void acquire_shared(const char* holder);
    void take(const char* holder);
    void end_bias();

    Thread favourite_ = nullptr;
    Thread unobserved_favourite_ = nullptr;
    std::atomic<const char*> favourite_inside_ = nullptr;
    bool shared_ = false;
    alignas(cache_line) std::atomic<const char*> taken_ = nullptr;
    std::atomic<int> starving_ = 0;
};

constinit inline Lock core_lock;

class Locked {
public:
    Locked() { core_lock.acquire(); }
    ~Locked() { core_lock.release(); }
    Locked(const Locked&) = delete;
    Locked& operator=(const Locked&) = delete;
};

// Lets go of the lock for a scope: around user callbacks and system calls that may block.
// Other threads run meanwhile, so hold a Ref to whatever is used afterwards.
class Unlocked {
public:
    Unlocked() { core_lock.release(); }
    ~Unlocked() { core_lock.acquire(holder_); }
    Unlocked(const Unlocked&) = delete;
    Unlocked& operator=(const Unlocked&) = delete;

private:
    const char* holder_ = core_lock.holder();
};

}  // namespace tern
