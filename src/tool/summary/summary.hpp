// mpiexec --summary: where the job's time and Tern's memory went.
#pragma once

#include <span>

#include "tool/summary/ledger.hpp"
#include "tool/summary/statistics.hpp"

namespace tern::tool {

struct RankSummary {
    int rank = 0;
    Nanoseconds duration = 0;
    std::vector<CallTotal> procedures;
    Traffic sent_by_program;
    Traffic sent_by_library;
    Ledger peak;  // each figure's own
    Ledger last;
    std::string heap_policy;
    Count heap_held = 0;

    void serialise(auto& archive) {
        archive(rank, duration, procedures, sent_by_program, sent_by_library, peak, last, heap_policy, heap_held);
    }
};

void start_summary();
// Only after start_summary(). The call under way counts up to now.
RankSummary summarise_rank();

// `lost` names the ranks that are missing, if any.
std::string format_summary(std::span<const RankSummary> ranks, std::string_view lost);

}  // namespace tern::tool
