#include "base/quick_clock.hpp"

namespace tern {

Nanoseconds QuickClock::take_reading() {
    constexpr Nanoseconds longest_carry = 100'000, longest_reading = 1'000, time_to_measure_rate = 2'000'000;
    const Nanoseconds before = monotonic_time();
    const Reading reading{read_counter(), monotonic_time()};
    if (reading.time - before > longest_reading) return reading.time;  // interrupted, so the two do not belong together

    last_ = reading;
    if (reading.time - rate_measured_.time < time_to_measure_rate) return reading.time;
    const double length = double(reading.time - rate_measured_.time) / double(reading.ticks - rate_measured_.ticks);
    const bool is_usable = rate_measured_.time != 0 && length > 0.01 && length < 100;
    tick_length_ = is_usable ? static_cast<std::uint64_t>(length * double(1ULL << fraction_bits)) : 0;
    ticks_to_carry_ = is_usable ? static_cast<std::uint64_t>(longest_carry / length) : 0;
    rate_measured_ = reading;
    return reading.time;
}

}  // namespace tern
