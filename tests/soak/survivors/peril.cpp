#include "peril.hpp"

#include <atomic>
#include <csignal>

namespace soak {
namespace {

std::atomic<Word> state;
int rarity_of_deaths = 0;

long below(long bound) { return static_cast<long>((scramble(++state) >> 20) % bound); }

}  // namespace

void Peril::begin(Word seed, int rarity) {
    state = scramble(seed);
    rarity_of_deaths = rarity;
}

Peril::Peril(int odds, int longest_microseconds) {
    is_armed_ = rarity_of_deaths > 0 && below(long{odds} * rarity_of_deaths) == 0;
    if (!is_armed_) return;
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGKILL;
    const itimerspec delay{.it_value = {.tv_nsec = 1 + (below(1000L * longest_microseconds) >> below(7))}};
    expect("timer_create", timer_create(CLOCK_MONOTONIC, &event, &timer_), 0);
    expect("timer_settime", timer_settime(timer_, 0, &delay, nullptr), 0);
}

Peril::~Peril() {
    if (is_armed_) timer_delete(timer_);
}

}  // namespace soak
