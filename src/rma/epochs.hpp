// Synchronisation: the calls that open and close epochs, and those that complete accesses.
// active.cpp has fences and post/start/complete/wait; passive.cpp has locks and flushes.
#pragma once

#include "rma/window.hpp"

namespace tern {

void fence(Window& window, Assertions assertions);
void post(Window& window, const Group& origins, Assertions assertions);
void start(Window& window, const Group& targets, Assertions assertions);
void complete(Window& window);
// MPI_Win_wait and MPI_Win_test.
void wait_for_origins(Window& window);
bool test_origins(Window& window);

// Orders this process's direct accesses before whatever it does next. With acquire order, only its loads.
inline void order_memory([[maybe_unused]] std::memory_order order = std::memory_order_seq_cst) {
#ifdef __SANITIZE_THREAD__  // which knows no fences
    static std::atomic<int> word;
    ++word;
#else
    std::atomic_thread_fence(order);
#endif
}

// On x86 loads keep their order, and an atomic update is a fence in itself.
#ifdef __x86_64__
inline constexpr bool only_stores_need_fences = true;
#else
inline constexpr bool only_stores_need_fences = false;
#endif

// For the end of an epoch. Elsewhere the release of a latch or a message lets later accesses pass those of the epoch.
inline void order_memory_unless_x86() {
    if constexpr (!only_stores_need_fences) order_memory();
}

// A direct get is complete at the origin only when no later access can pass its loads.
inline void order_loads() {
    if constexpr (!only_stores_need_fences) order_memory(std::memory_order_acquire);
}

enum class Patience : bool { tries, waits };

// These tell whether the lock was taken. A range is in the target's displacement units.
bool lock_slowly(Window& window, LockType type, int rank, Assertions assertions, Patience patience);
bool lock_range(Window& window, LockType type, int rank, Aint first, Aint count, Patience patience);
void unlock_slowly(Window& window, int rank);
void unlock_range(Window& window, int rank, Aint first, Aint count);
void lock_all(Window& window, Assertions assertions);
void unlock_all(Window& window);

inline bool lock(Window& window, LockType type, int rank, Assertions assertions, Patience patience = Patience::waits) {
    Target* target = window.targets.find(rank);
    if (!target || window.epoch() != Epoch::none || assertions != Assertions::none || !target->locks ||
        window.has_failed() || !target->locks.acquire_alone(type)) [[unlikely]]
        return lock_slowly(window, type, rank, assertions, patience);
    window.add_hold(*target, {Claim::whole(type), true, true});
    return target->open = true;
}

inline void unlock(Window& window, int rank) {
    Target* target = window.targets.find(rank);
    if (!target || !target->open || target->holds.empty() || target->client || !target->holds[0].in_table ||
        window.has_failed() || !target->locks.release_alone()) [[unlikely]]
        return unlock_slowly(window, rank);
    order_memory_unless_x86();
    target->open = false;
    window.remove_hold(*target, target->holds[0]);
    window.keep_progress();
}

// Where accesses are to be complete.
enum class Completion : bool { at_origin, at_target };

void flush_all(Window& window, Completion completion);
void flush_slowly(Window& window, int rank, Completion completion);

inline void sync(Window& window) {
    window.keep_progress();
    order_memory();
}

inline void flush(Window& window, int rank, Completion completion) {
    const auto is_locked_and_direct = [](const Target* target) {
        return target && !target->holds.empty() && !target->client;
    };
    if (__builtin_expect(!window.all_locked_and_direct(), false) && !is_locked_and_direct(window.targets.find(rank)))
        [[unlikely]]
        return flush_slowly(window, rank, completion);
    if (completion == Completion::at_origin) {
        order_loads();
    } else if (window.has_stored || !only_stores_need_fences) {
        window.has_stored = false;
        order_memory();
    }
    window.keep_progress();
}

// For the layer's own use.

void require_no_access_epoch(const Window& window);
void tolerate_access_epoch(const Window& window);
// For a breach that does no harm here, once in a process. --check says more.
void warn_of_open_fence(const char* text);

// For a rank on another machine, in an epoch of MPI_Win_lock_all.
void lock_at_first_access(Window& window, Target& target);

// Ends any passive epoch, for a window that is being freed: other ranks may be waiting for its locks.
void give_up_locks(Window& window);

// Waits for the clients to all targets. The error that one brings back is for the caller to throw, once the epoch is
// in order.
Fault complete_orders(Window& window, Completion completion);
void throw_if_any(const Fault& fault);

}  // namespace tern
