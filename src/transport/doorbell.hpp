// The word in shared memory on which a process's threads sleep. Zero is a doorbell with nobody asleep.
//
// Whoever gives the process something to do calls ring() afterwards, with no fence in between, as a fence would
// double the cost of a small send. So a sleeper can miss a packet written in the very instant in which it armed the
// bell. It makes up for that by keeping its first sleep short and looking again.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/system.hpp"

namespace tern::transport {

class Doorbell {
public:
    using Ticket = std::uint32_t;

    // Announces a sleep. Look for work once more between this and sleep().
    Ticket arm(bool wants_room) {
        const std::uint32_t flags = armed | (wants_room ? waits_for_room : 0);
        return word_.fetch_or(flags, std::memory_order_seq_cst) | flags;
    }

    // Returns at once if the bell has rung since `ticket` was drawn.
    void sleep(Ticket ticket, Nanoseconds limit) const { futex_wait(word_, ticket, limit); }
    bool rang_since(Ticket ticket) const { return word_.load(std::memory_order_relaxed) / round != ticket / round; }

    // For the last thread that stops waiting.
    void disarm() { word_.fetch_and(~(armed | waits_for_room), std::memory_order_relaxed); }

    void ring() { ring_if(armed); }
    void ring_if_waiting_for_room() { ring_if(waits_for_room); }

private:
    static constexpr std::uint32_t armed = 1;
    static constexpr std::uint32_t waits_for_room = 2;
    static constexpr std::uint32_t round = 4;  // the bits above the flags count the rings

    void ring_if(std::uint32_t flag) {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (word_.load(std::memory_order_relaxed) & flag) [[unlikely]]
            wake();
    }

    [[gnu::noinline, gnu::cold]] void wake() {
        std::uint32_t word = word_.load(std::memory_order_relaxed);
        while (word & armed)
            if (word_.compare_exchange_weak(word, (word / round + 1) * round, std::memory_order_seq_cst))
                return futex_wake_all(word_);
    }

    std::atomic<std::uint32_t> word_;
};

}  // namespace tern::transport
