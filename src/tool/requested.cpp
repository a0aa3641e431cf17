// Starts the tools that settings ask for, and has the lowest rank say at the end what they found on all ranks.
#include "base/settings.hpp"
#include "coll/collective.hpp"
#include "comm/environment.hpp"
#include "engine/engine.hpp"
#include "launch/archive.hpp"
#include "launch/client.hpp"
#include "p2p/transfer.hpp"
#include "survey/report.hpp"
#include "tool/check/checker.hpp"
#include "tool/crash_handler.hpp"
#include "tool/deadlock/watch.hpp"
#include "tool/replay/referee.hpp"
#include "tool/summary/summary.hpp"
#include "tool/trace/tracer.hpp"
#include "tool/unfinished.hpp"

namespace tern::tool {
namespace {

constexpr Label conclusion_label{Channel::service, -0x7001};

constinit bool has_concluded = false;

struct RankConclusion {
    int rank = 0;
    std::vector<RankSummary> summary;  // none or one
    Leftovers leftovers;

    void serialise(auto& archive) { archive(rank, summary, leftovers); }
};
using Conclusions = std::vector<RankConclusion>;

// Over a binomial tree. Rank 0 ends up with those of all ranks, in order, and the others with none.
void gather_conclusions(Conclusions& conclusions, const Context& world) {
    for (int distance = 1; distance < world.size(); distance *= 2) {
        Count length = 0;
        if (world.rank() & distance) {
            const std::string bytes = launch::encode(std::exchange(conclusions, {}));
            length = std::ssize(bytes);
            send_now(Buffer::of_bytes(&length, sizeof length), world.rank() - distance, conclusion_label, world);
            return send_now(Buffer::of_bytes(bytes.data(), length), world.rank() - distance, conclusion_label, world);
        }
        if (world.rank() + distance >= world.size()) continue;
        receive_now(Buffer::of_bytes(&length, sizeof length), world.rank() + distance, conclusion_label, world);
        std::string bytes(length, '\0');
        receive_now(Buffer::of_bytes(bytes.data(), length), world.rank() + distance, conclusion_label, world);
        for (RankConclusion& each : launch::decode<Conclusions>(bytes)) conclusions.push_back(std::move(each));
    }
}

void announce_leftovers(const Conclusions& conclusions) {
    constexpr std::size_t most_shown = 64;
    std::map<std::pair<Severity, std::string_view>, std::vector<int>, std::greater<>> ranks_by_finding;
    for (const RankConclusion& conclusion : conclusions) {
        for (const Leftover& leftover : conclusion.leftovers) {
            std::vector<int>& ranks = ranks_by_finding[{leftover.severity, leftover.text}];
            if (ranks.empty() || ranks.back() != conclusion.rank) ranks.push_back(conclusion.rank);
        }
    }
    std::size_t shown = 0;
    for (const auto& [finding, ranks] : ranks_by_finding) {
        if (shown++ == most_shown)
            return announce_finding(finding.first, fmt::format("and {} more", ranks_by_finding.size() - most_shown));
        announce_finding(finding.first, fmt::format("{}: {}", survey::describe_ranks(ranks), finding.second));
    }
}

// "ranks 2-3", or nothing if the whole job has concluded.
std::string missing_ranks(const Conclusions& conclusions) {
    std::vector<int> lost;
    auto next = conclusions.begin();
    for (int rank = 0; rank < launch::job().size; ++rank) {
        if (next != conclusions.end() && next->rank == rank)
            ++next;
        else
            lost.push_back(rank);
    }
    return lost.empty() ? "" : survey::describe_ranks(lost);
}

// All ranks of `world` call this together. Without a world each speaks for itself.
void conclude_requested_tools(Context* world) {
    if (std::exchange(has_concluded, true)) return;
    if (!setting(Setting::check)) warn_of_unfinished_work(world);
    if (!setting(Setting::summary) && !setting(Setting::check) && setting_text(Setting::trace).empty()) return;
    const ErrnoKeeper keeper;
    Conclusions conclusions{{this_process().rank}};
    if (setting(Setting::summary)) conclusions[0].summary = {summarise_rank()};
    conclusions[0].leftovers = find_leftovers();
    if (world) {
        coll::barrier(*world).run();  // no rank may exit, and so change the shares of memory, until all have measured
        gather_conclusions(conclusions, *world);
        align_trace_clocks(*world);
    }

    announce_leftovers(conclusions);
    std::vector<RankSummary> summaries;
    for (const RankConclusion& each : conclusions)
        summaries.insert(summaries.end(), each.summary.begin(), each.summary.end());
    if (!summaries.empty()) launch::print_message(format_summary(summaries, world ? missing_ranks(conclusions) : ""));
}

void start_tools() {
    setting(Setting::deadlock);  // a bad value is an error now, and not in the middle of a wait
    install_deadlock_watch();
    install_crash_handler();
    has_concluded = false;
    before_world_ends = [](Context& world) { conclude_requested_tools(&world); };
    if (setting(Setting::summary)) start_summary();
    if (!setting(Setting::check)) count_discarded_messages();
    start_checking();
    if (!setting_text(Setting::trace).empty()) start_tracing();
}

[[gnu::constructor]] void install_tools() {
    engine.hooks.started = [] {
        start_tools();
        replay::start_referee();  // last, so that the others see transfers before a replay changes them
    };
    engine.hooks.stopping = [] {
        replay::stop_referee();
        if (!has_concluded) conclude_requested_tools(nullptr);
    };
}

}  // namespace
}  // namespace tern::tool
