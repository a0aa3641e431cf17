#include "transport/fabric/faults.hpp"

#include <algorithm>

namespace tern::transport::fabric {
namespace {

constexpr Nanoseconds time_for_last_word = 2'000'000'000;
// Longer than mpiexec takes to miss a host.
constexpr Nanoseconds time_for_word_of_loss = 30'000'000'000;
// A longer one means that this process was stopped, and the launcher perhaps too.
constexpr Nanoseconds longest_round = 1'000'000'000;

}  // namespace

void end_job(std::string_view reason) {
    launch::abort_job(1, fmt::format("tern: rank {}: {}", launch::job().rank, reason));
}

void Faults::report(Connection& peer, std::string reason) {
    if (!launch::job().tolerates_failures) end_job(reason);
    if (!peer.is_lost && !std::exchange(peer.has_fault, true)) pending_.push_back({&peer, std::move(reason)});
}

void Faults::report_after_launcher(Connection& peer, std::string reason) {
    if (!launch::job().tolerates_failures) sleep_for(time_for_last_word);
    report(peer, std::move(reason));
}

void Faults::make_round(Nanoseconds elapsed) {
    std::erase_if(pending_, [](const Fault& fault) { return fault.peer->is_lost; });
    for (Fault& fault : pending_) {
        fault.age += std::min(elapsed, longest_round);
        if (fault.age >= time_for_word_of_loss)
            end_job(fmt::format("{}; the job cannot go on, as the launcher has reported no loss of that process",
                                fault.reason));
    }
}

}  // namespace tern::transport::fabric
