#include "base/lock.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/system.hpp"

namespace tern {
namespace {

// Holders leave within a microsecond unless they copy a large message or have lost their core.
constexpr int lock_spins = 256;
constexpr int lock_yields = 1000;
constexpr Nanoseconds lock_nap = 50'000;

long membarrier(int command) {
    const ErrnoKeeper keeper;
    return syscall(SYS_membarrier, command, 0, 0);
}

bool can_end_bias() {
    const long commands = membarrier(MEMBARRIER_CMD_QUERY);
    return commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0;
}

template <class Condition>
void yield_until(Condition condition) {
    for (int yields = 0; !condition(); ++yields) yields < lock_yields ? yield_core() : sleep_for(lock_nap);
}

}  // namespace

void Lock::acquire_shared(const char* holder) {
    take(holder);
    if (shared_) return;
    if (favourite_.load(std::memory_order_relaxed) != nullptr) {
        end_bias();
    } else if (can_end_bias()) {
        favourite_.store(__builtin_thread_pointer(), std::memory_order_relaxed);
        unobserved_favourite_.store(__builtin_thread_pointer(), std::memory_order_relaxed);
        favourite_inside_.store(holder, std::memory_order_relaxed);
        taken_.store(nullptr, std::memory_order_release);
        return;
    }
    shared_ = true;
}

void Lock::take(const char* holder) {
    const auto try_take = [this, holder] {
        const char* other = taken_.load(std::memory_order_relaxed);
        return !other && taken_.compare_exchange_strong(other, holder, std::memory_order_acquire);
    };
    for (int spin = 0; spin < lock_spins; ++spin) {
        if (try_take()) return;
        relax_core();
    }
    starving_.fetch_add(1, std::memory_order_relaxed);
    yield_until(try_take);
    starving_.fetch_sub(1, std::memory_order_relaxed);
}

void Lock::end_bias() {
    favourite_.store(nullptr, std::memory_order_relaxed);
    unobserved_favourite_.store(nullptr, std::memory_order_relaxed);
    // After this barrier the favourite either sees that the bias has ended, or we see that it is inside.
    membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    yield_until([this] { return !favourite_inside_.load(std::memory_order_acquire); });
}

}  // namespace tern
