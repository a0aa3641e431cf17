// monotonic_time() for a part of its cost: the processor's counter carries the last reading forward.
//
// No reading is carried for over 100 µs, so that bounds the error even where the cores' counters disagree, or their
// rate changes. Time may step back by the error. One thread at a time may use a clock.
#pragma once

#include "base/system.hpp"

namespace tern {

class QuickClock {
public:
    Nanoseconds now() {
        const std::uint64_t ticks = read_counter() - last_.ticks;
        if (ticks >= ticks_to_carry_) [[unlikely]]
            return take_reading();
        return last_.time + static_cast<Nanoseconds>(ticks * tick_length_ >> fraction_bits);
    }

private:
    static constexpr int fraction_bits = 32;

    struct Reading {
        std::uint64_t ticks = 0;
        Nanoseconds time = 0;
    };

    static std::uint64_t read_counter() {
#if defined(__x86_64__)
        return __builtin_ia32_rdtsc();
#else
        std::uint64_t ticks = 0;
        asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
        return ticks;
#endif
    }
    Nanoseconds take_reading();

    Reading last_;
    Reading rate_measured_;
    std::uint64_t tick_length_ = 0;  // in nanoseconds, with a fraction
    std::uint64_t ticks_to_carry_ = 0;
};

}  // namespace tern
