// Deaths that are aimed at short calls, which a kill from outside would rarely hit.
#pragma once

#include <ctime>

#include "ranks/round.hpp"

namespace soak {

// While it exists, the kernel may kill this process at any instruction.
class Peril {
public:
    // Until this is called, the process is safe. `rarity` multiplies all odds.
    static void begin(Word seed, int rarity);

    explicit Peril(int odds, int longest_microseconds = 2000);
    Peril(const Peril&) = delete;
    ~Peril();

private:
    bool is_armed_ = false;
    timer_t timer_{};
};

}  // namespace soak
