// A spin lock in memory that processes share. Zero is an open latch.
// Its holder does a short piece of work and waits for nobody, so taking it needs no progress.
#pragma once

#include <atomic>

#include "base/system.hpp"

namespace tern {

class Latch {
public:
    // Throws if the holder may have died.
    using Check = void (*)(const Latch& latch);
    static constinit inline Check while_waiting = nullptr;

    void close() {
        if (closed_.exchange(1, std::memory_order_acquire)) [[unlikely]]
            wait_and_close();
    }
    void open() { closed_.store(0, std::memory_order_release); }

private:
    // A holder that takes longer than this has probably lost its core.
    static constexpr int spins_before_yielding = 128;

    [[gnu::noinline]] void wait_and_close() {
        for (int looks = 0; closed_.load(std::memory_order_relaxed) || closed_.exchange(1, std::memory_order_acquire);)
            looks < spins_before_yielding ? (++looks, relax_core()) : give_way();
    }
    void give_way() const {
        if (while_waiting) while_waiting(*this);
        yield_core();
    }

    std::atomic<std::uint16_t> closed_ = 0;
};

class Latched {
public:
    explicit Latched(Latch& latch) : latch_(latch) { latch.close(); }
    ~Latched() { latch_.open(); }
    Latched(const Latched&) = delete;
    Latched& operator=(const Latched&) = delete;

private:
    Latch& latch_;
};

}  // namespace tern
