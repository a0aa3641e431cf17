#include "tool/deadlock/poller.hpp"

#include <sys/resource.h>

#include "engine/engine.hpp"
#include "rma/window.hpp"

namespace tern::tool {
namespace {

// Generous bounds on the processor time of one poll, and of going to sleep and waking. The rest is the program's work.
constexpr Nanoseconds cost_of_poll = 5'000;
constexpr Nanoseconds cost_of_sleep = 200'000;
constexpr Nanoseconds cost_of_look = 1'000'000;
constexpr Nanoseconds shortest_validity = 1'000'000'000;

Nanoseconds nanoseconds_of(timeval time) { return time.tv_sec * 1'000'000'000 + time.tv_usec * 1000; }

// Programs probe to keep one-sided traffic going, and between ranks of a machine that shows in no packet.
bool may_work_in_windows() {
    bool any = false;
    Window::for_each(
        [&](const Window& window) { any |= window.epoch() == Epoch::lock_all || window.epoch() == Epoch::locks; });
    return any;
}

}  // namespace

void Poller::look(Nanoseconds now, std::uint64_t packets) {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    Counts counts{now, nanoseconds_of(usage.ru_utime) + nanoseconds_of(usage.ru_stime), usage.ru_nvcsw, 0, packets};
    engine.for_each_shard([&](const Shard& shard) { counts.polls += shard.pace.polls_counted; });
    const Counts before = std::exchange(last_, counts);

    const Nanoseconds cost = cost_of_look + static_cast<Nanoseconds>(counts.polls - before.polls) * cost_of_poll +
                             (counts.sleeps - before.sleeps) * cost_of_sleep;
    has_received_ = before.time == 0 || packets != before.packets;
    has_worked_ = counts.processor_time - before.processor_time > cost || may_work_in_windows();
    expiry_ = has_received_ ? 0 : now + std::max(shortest_validity, 2 * (now - before.time));
}

bool is_poll(const char* procedure) {
    const std::string_view name = procedure;
    return name.starts_with("MPI_Test") || name.starts_with("MPI_Request_get_status") || name == "MPI_Iprobe" ||
           name == "MPI_Improbe" || name == "MPI_Win_test" || name == "MPI_Parrived";
}

}  // namespace tern::tool
