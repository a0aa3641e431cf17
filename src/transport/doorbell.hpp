// The word in shared memory that says who in a process sleeps. Zero is a doorbell with nobody asleep.
//
// Whoever gives the process something to do calls ring() afterwards, with no fence in between, as a fence would
// double the cost of a small send. So a sleeper can miss a packet written in the very instant in which it armed the
// bell. It makes up for that by keeping its first sleep short and looking again.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/sharded_lock.hpp"
#include "base/system.hpp"

namespace tern::transport {

// The address of a process's socket in the abstract namespace, from the kernel's autobind.
enum class SocketName : std::uint64_t {};

void wake_progress_thread(SocketName name);

class Doorbell {
public:
    using Ticket = std::uint32_t;

    // Sets of listeners. The program's threads sleep on the word, each for some shards; the progress thread, which
    // also waits for descriptors, gets a datagram.
    using Listeners = std::uint32_t;
    static constexpr Listeners on_shard(int shard) { return 1U << shard; }
    static constexpr Listeners on_any_shard = (1U << shard_count) - 1;
    static constexpr Listeners progress_thread = 1U << shard_count;
    static constexpr Listeners waiting_for_room = 2U << shard_count;  // only beside others

    // Announces a sleep. Look for work once more between this and sleep().
    Ticket arm(Listeners listeners) { return word_.fetch_or(listeners, std::memory_order_seq_cst) | listeners; }
    void disarm(Listeners listeners) { word_.fetch_and(~listeners, std::memory_order_relaxed); }

    // Returns at once if the word has changed since `ticket` was drawn, and false if the time ran out.
    bool sleep(Ticket ticket, Nanoseconds limit) const { return futex_wait(word_, ticket, limit); }
    bool rang_since(Ticket ticket) const { return word_.load(std::memory_order_relaxed) / round != ticket / round; }

    // Whether the process sleeps, or computes while its progress thread does.
    bool is_armed() const { return (word_.load(std::memory_order_relaxed) & (on_any_shard | progress_thread)) != 0; }

    // A thread that yields or sleeps in a call will take its packets as soon as it has a core.
    // These orders pair with those of Background's timer.
    void count_waiters(int change) { waiters_.fetch_add(change, std::memory_order_seq_cst); }
    bool has_waiters() const { return waiters_.load(std::memory_order_seq_cst) > 0; }

    // If one of these listens, all who listen are woken.
    void ring(Listeners listeners) {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (word_.load(std::memory_order_relaxed) & listeners) [[unlikely]]
            wake();
    }

    // A ringer that has died may have cleared the listeners and not have woken them.
    void wake_anyway() {
        arm(on_any_shard);
        wake();
    }

    // Before the progress thread arms the bell.
    void set_socket(SocketName name) { socket_.store(name, std::memory_order_relaxed); }

private:
    static constexpr std::uint32_t round = 4U << shard_count;  // the bits above the listeners count the rings

    [[gnu::noinline, gnu::cold]] void wake() {
        std::uint32_t word = word_.load(std::memory_order_relaxed);
        do {
            if (word % round == 0) return;
        } while (!word_.compare_exchange_weak(word, (word / round + 1) * round, std::memory_order_seq_cst));
        if (word & on_any_shard) futex_wake_all(word_);
        if (word & progress_thread) wake_progress_thread(socket_.load(std::memory_order_relaxed));
    }

    std::atomic<std::uint32_t> word_;
    std::atomic<SocketName> socket_;
    alignas(false_sharing_distance) std::atomic<int> waiters_;  // apart, as every sender reads the word
};

}  // namespace tern::transport
