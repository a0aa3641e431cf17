// The one loop in which mpiexec waits, for descriptors and for timers.
//
// Watches and timers take part for as long as they exist. A callback may create or destroy any but its own.
#pragma once

#include <poll.h>

#include <functional>
#include <optional>

#include "base/descriptor.hpp"
#include "base/system.hpp"

namespace tern::mpiexec {

inline constexpr Nanoseconds millisecond = 1'000'000;
inline constexpr Nanoseconds second = 1000 * millisecond;

// Handles events until `done` holds.
void run_until(const std::function<bool()>& done);

class Watch {
public:
    // Calls `on_ready` when the descriptor is ready for `event` and `wanted` holds.
    Watch(
        Descriptor descriptor, short event, std::function<void()> on_ready,
        std::function<bool()> wanted = [] { return true; });
    ~Watch();
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;

    int descriptor() const { return descriptor_.get(); }
    bool is_open() const { return bool(descriptor_); }
    void close() { descriptor_ = {}; }
    Descriptor release() { return std::move(descriptor_); }

    bool is_ready() const;
    // Handles the event at once if it is there, wanted or not, and says whether it was.
    bool serve_if_ready();

private:
    friend void run_until(const std::function<bool()>& done);

    Descriptor descriptor_;
    short event_;
    std::function<void()> on_ready_;
    std::function<bool()> wanted_;
};

class Timer {
public:
    explicit Timer(std::function<void()> on_expiry);
    ~Timer();
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;

    // A running timer keeps its deadline if that is earlier.
    void expire_within(Nanoseconds delay);
    void cancel() { deadline_.reset(); }

private:
    friend void run_until(const std::function<bool()>& done);

    std::optional<Nanoseconds> deadline_;
    std::function<void()> on_expiry_;
};

}  // namespace tern::mpiexec
