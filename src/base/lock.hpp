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
    void acquire() {
        if (biased_to_caller()) [[likely]] {
            favourite_inside_.store(true, std::memory_order_relaxed);
            std::atomic_signal_fence(std::memory_order_seq_cst);  // pairs with the membarrier in end_bias()
            if (biased_to_caller()) [[likely]]
                return;
            favourite_inside_.store(false, std::memory_order_release);
        }
        acquire_shared();
    }

    void release() {
        // Both stores pair with the acquiring loads in lock.cpp.
        (shared_ ? taken_ : favourite_inside_).store(false, std::memory_order_release);
    }

    // While this holds, no other thread has asked for the lock, so a waiting caller may keep it.
    bool biased_to_caller() const { return favourite_.load(std::memory_order_relaxed) == __builtin_thread_pointer(); }

    // Whether several threads use the core. Ask only while holding the lock.
    bool shared() const { return shared_; }

    // Whether a thread has been waiting for the lock for a while.
    bool wanted() const { return starving_.load(std::memory_order_relaxed) > 0; }

private:
    void acquire_shared();
    void take();
    void end_bias();

    std::atomic<const void*> favourite_ = nullptr;
    std::atomic<bool> favourite_inside_ = false;
    bool shared_ = false;
    alignas(cache_line) std::atomic<bool> taken_ = false;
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
    ~Unlocked() { core_lock.acquire(); }
    Unlocked(const Unlocked&) = delete;
    Unlocked& operator=(const Unlocked&) = delete;
};

}  // namespace tern
