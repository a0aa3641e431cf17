// Tells a rank that only polls from one that polls between spells of work, which is not waiting for anything.
#pragma once

#include <cstdint>

#include "base/system.hpp"

namespace tern::tool {

class Poller {
public:
    // Now and then, in a call that has polled in vain. `packets` counts those that the rank has received.
    void look(Nanoseconds now, std::uint64_t packets);

    // These hold for the time between the last two looks.
    bool has_received() const { return has_received_; }
    bool has_worked() const { return has_worked_; }

    // A rank that has not been seen again by then has stopped polling.
    Nanoseconds expiry() const { return expiry_; }

private:
    struct Counts {
        Nanoseconds time = 0;
        Nanoseconds processor_time = 0;  // of all threads
        long sleeps = 0;
        std::uint64_t polls = 0;
        std::uint64_t packets = 0;
    };

    Counts last_;
    bool has_received_ = true;
    bool has_worked_ = true;
    Nanoseconds expiry_ = 0;
};

// Whether a program calls this procedure to learn if something has happened.
bool is_poll(const char* procedure);

}  // namespace tern::tool
