#include "tool/replay/clock.hpp"

#include "tool/replay/reader.hpp"
#include "tool/replay/writer.hpp"

namespace tern::tool::replay {
namespace {

// A loop that spins on the clock would write hundreds of MB a second. Its time advances in ticks, and it writes 160 kB.
constexpr int readings_before_ticks = 1000;
constexpr Nanoseconds longest_turn_of_a_spin = 2'000;
constexpr Nanoseconds spinners_tick = 100'000;

constinit std::atomic<int> readings_since_transfer = 0;

class ClockRecorder {
public:
    explicit ClockRecorder(std::string_view directory) : file(directory, Part::clock) {}

    Nanoseconds read() {
        const Nanoseconds now = monotonic_time();
        const Nanoseconds turn = now - std::exchange(last_reading_, now);
        const int readings = readings_since_transfer.load(std::memory_order_relaxed);
        if (readings < readings_before_ticks) {
            readings_since_transfer.store(readings + 1, std::memory_order_relaxed);
        } else if (turn < longest_turn_of_a_spin && now - told_ < spinners_tick) {
            file.count_repeat();
            return told_;
        }
        const Nanoseconds passed = now - std::exchange(told_, now);
        if (passed > largest_value) file.append(Kind::leap, passed >> value_bits);
        file.append(Kind::step, passed & largest_value);
        return now;
    }

    Writer file;

private:
    Nanoseconds last_reading_ = 0;
    Nanoseconds told_ = 0;
};

class ClockReplayer {
public:
    explicit ClockReplayer(std::string_view directory) : file_(directory, Part::clock) {}

    // After the last recorded time the clock runs on from there.
    Nanoseconds read() {
        while (const std::optional<Entry> entry = file_.next()) {
            if (entry->kind == Kind::step) told_ += entry->value;
            if (entry->kind != Kind::leap) return told_;
            told_ += entry->value << value_bits;
        }
        const Nanoseconds now = monotonic_time();
        if (!ran_out_at_) ran_out_at_ = now;
        return told_ + now - *ran_out_at_;
    }

private:
    Reader file_;
    Nanoseconds told_ = 0;
    std::optional<Nanoseconds> ran_out_at_;
};

constinit const void* served_thread = nullptr;

template <class Clock>
constinit Clock* clock_of_kind = nullptr;

template <class Clock>
void install_clock(std::string_view directory) {
    clock_of_kind<Clock> = new Clock(directory);
    served_thread = ThisSystem::thread();
    programs_clock = [] {
        return ThisSystem::thread() == served_thread ? 1e-9 * static_cast<double>(clock_of_kind<Clock>->read())
                                                     : wall_time();
    };
}

}  // namespace

void record_clock(std::string_view directory) { install_clock<ClockRecorder>(directory); }
void replay_clock(std::string_view directory) { install_clock<ClockReplayer>(directory); }

void note_transfer_for_clock() { readings_since_transfer.store(0, std::memory_order_relaxed); }

void trim_clock_record() {
    if (ThisSystem::thread() == served_thread) clock_of_kind<ClockRecorder>->file.trim();
}

}  // namespace tern::tool::replay
