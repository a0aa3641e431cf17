#include "mpiexec/event_loop.hpp"

#include <algorithm>
#include <vector>

#include "base/error.hpp"

namespace tern::mpiexec {
namespace {

// A destroyed member leaves a null, so that indices hold during one turn of the loop.
constinit std::vector<Watch*> watches;
constinit std::vector<Timer*> timers;

}  // namespace

Watch::Watch(Descriptor descriptor, short event, std::function<void()> on_ready, std::function<bool()> wanted)
    : descriptor_(std::move(descriptor)), event_(event), on_ready_(std::move(on_ready)), wanted_(std::move(wanted)) {
    watches.push_back(this);
}

Watch::~Watch() { *std::find(watches.begin(), watches.end(), this) = nullptr; }

bool Watch::is_ready() const {
    pollfd request{descriptor(), event_, 0};
    return poll(&request, 1, 0) > 0;
}

bool Watch::serve_if_ready() {
    if (!is_ready()) return false;
    on_ready_();
    return true;
}

Timer::Timer(std::function<void()> on_expiry) : on_expiry_(std::move(on_expiry)) { timers.push_back(this); }

Timer::~Timer() { *std::find(timers.begin(), timers.end(), this) = nullptr; }

void Timer::expire_within(Nanoseconds delay) {
    const Nanoseconds deadline = monotonic_time() + delay;
    deadline_ = std::min(deadline, deadline_.value_or(deadline));
}

void run_until(const std::function<bool()>& done) {
    std::vector<pollfd> requests;
    std::vector<std::size_t> polled;  // the watch of each request
    while (!done()) {
        std::erase(watches, nullptr);
        std::erase(timers, nullptr);

        requests.clear();
        polled.clear();
        for (std::size_t index = 0; index < watches.size(); ++index) {
            const Watch& watch = *watches[index];
            if (!watch.is_open() || !watch.wanted_()) continue;
            requests.push_back({watch.descriptor(), watch.event_, 0});
            polled.push_back(index);
        }
        Nanoseconds patience = 3600 * second;
        for (const Timer* timer : timers) {
            if (timer->deadline_) patience = std::clamp<Nanoseconds>(*timer->deadline_ - monotonic_time(), 0, patience);
        }

        const timespec limit{patience / second, patience % second};
        if (ppoll(requests.data(), requests.size(), &limit, nullptr) < 0 && errno != EINTR)
            fail_with_errno(ErrorClass::other, "cannot wait for events");

        // Readiness is checked anew, since an earlier callback may have used it up.
        for (std::size_t index = 0; index < requests.size(); ++index) {
            Watch* watch = watches[polled[index]];
            if (watch && requests[index].revents != 0) watch->serve_if_ready();
        }
        for (std::size_t index = 0, count = timers.size(); index < count; ++index) {
            Timer* timer = timers[index];
            if (!timer || !timer->deadline_ || *timer->deadline_ > monotonic_time()) continue;
            timer->deadline_.reset();
            timer->on_expiry_();
        }
    }
}

}  // namespace tern::mpiexec
