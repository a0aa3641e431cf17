// The text of the summary.
#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "tool/summary/summary.hpp"

namespace tern::tool {
namespace {

constexpr std::size_t most_procedures_shown = 16;

std::string time_text(Nanoseconds time) {
    const auto amount = static_cast<double>(time);
    if (time >= 1'000'000'000) return fmt::format("{:.2f} s ", amount / 1e9);
    return time >= 1'000'000 ? fmt::format("{:.1f} ms", amount / 1e6) : fmt::format("{:.1f} us", amount / 1e3);
}

std::string bytes_text(Count bytes) {
    if (bytes < 1_KiB) return fmt::format("{} B  ", bytes);
    auto amount = static_cast<double>(bytes) / 1024;
    const char* prefix = "KMGTPE";
    for (; amount >= 1024; amount /= 1024) ++prefix;
    return fmt::format("{:.1f} {}iB", amount, *prefix);
}

// One figure of each rank, and how many events it stands for.
struct Spread {
    std::string name;
    std::vector<Count> by_rank;
    Count events = 0;
    Count sum = 0;

    void add(std::size_t rank, Count amount, Count count) {
        by_rank.resize(std::max(by_rank.size(), rank + 1));
        by_rank[rank] += amount;
        sum += amount;
        events += count;
    }

    std::string row(std::span<const RankSummary> ranks, std::string (*text)(Count)) {
        by_rank.resize(ranks.size());
        const auto least = std::min_element(by_rank.begin(), by_rank.end());
        const auto most = std::max_element(by_rank.begin(), by_rank.end());
        return fmt::format("  {:26}{:>12}{:>12}{:>6}{:>12}{:>12}{:>6}\n", name,
                           events == 0 ? "" : std::to_string(events), text(*least), ranks[least - by_rank.begin()].rank,
                           text(sum / std::ssize(ranks)), text(*most), ranks[most - by_rank.begin()].rank);
    }
};

std::string spread_heading(std::string_view title, std::string_view events) {
    return fmt::format("\n  {:26}{:>12}{:>12}{:>6}{:>12}{:>12}{:>6}\n", title, events, "least", "rank", "mean", "most",
                       "rank");
}

std::string time_table(std::span<const RankSummary> ranks) {
    Spread outside{"outside MPI"}, inside{"inside MPI"}, rest{"  all others"};
    std::map<std::string_view, Spread> by_name;
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
        inside.add(rank, 0, 0);
        for (const CallTotal& total : ranks[rank].procedures) {
            inside.add(rank, total.time, total.calls);
            by_name.try_emplace(total.procedure, Spread{"  " + total.procedure})
                .first->second.add(rank, total.time, total.calls);
        }
        outside.add(rank, std::max<Count>(0, ranks[rank].duration - inside.by_rank[rank]), 0);
    }
    std::multimap<Count, Spread*, std::greater<>> by_time;
    for (auto& [name, spread] : by_name) by_time.emplace(spread.sum, &spread);

    std::string text = spread_heading("time", "calls") + outside.row(ranks, time_text) + inside.row(ranks, time_text);
    std::size_t shown = 0;
    for (const auto& [time, spread] : by_time) {
        if (++shown <= most_procedures_shown) {
            text += spread->row(ranks, time_text);
            continue;
        }
        rest.events += spread->events;
        for (std::size_t rank = 0; rank < spread->by_rank.size(); ++rank) rest.add(rank, spread->by_rank[rank], 0);
    }
    return rest.events == 0 ? text : text + rest.row(ranks, time_text);
}

std::string traffic_table(std::span<const RankSummary> ranks) {
    Spread program{"point to point"}, library{"collectives and others"};
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
        program.add(rank, ranks[rank].sent_by_program.bytes, ranks[rank].sent_by_program.messages);
        library.add(rank, ranks[rank].sent_by_library.bytes, ranks[rank].sent_by_library.messages);
    }
    return spread_heading("bytes sent", "messages") + program.row(ranks, bytes_text) + library.row(ranks, bytes_text);
}

std::string memory_table(std::span<const RankSummary> ranks) {
    const auto line = [](std::string_view name, std::string_view reserved, std::string_view peak,
                         std::string_view last) {
        return fmt::format("  {:26}{:>18}{:>18}{:>24}\n", name, reserved, peak, last);
    };
    const auto row = [&](std::string_view name, const MemoryUse& peak, const MemoryUse& last) {
        return line(name, bytes_text(peak.reserved), bytes_text(peak.resident), bytes_text(last.resident));
    };
    std::string text = '\n' + line("memory of all ranks", "peak reserved", "peak resident", "resident at the end");
    MemoryUse all_peaks, all_last;
    for (std::size_t purpose = 0; purpose < std::size(purposes); ++purpose) {
        MemoryUse peak, last;
        for (const RankSummary& rank : ranks) {
            peak += rank.peak.uses[purpose];
            last += rank.last.uses[purpose];
        }
        text += row(fmt::format("  {}", purposes[purpose].name), peak, last);
        all_peaks += peak;
        all_last += last;
    }
    Count peak = 0, last = 0;
    for (const RankSummary& rank : ranks) {
        peak += rank.peak.process;
        last += rank.last.process;
    }
    return text + row("Tern", all_peaks, all_last) +
           line("whole processes (Pss)", "", bytes_text(peak), bytes_text(last));
}

std::string heap_line(std::span<const RankSummary> ranks) {
    Count held = 0;
    for (const RankSummary& rank : ranks) held += rank.heap_held;
    return fmt::format("\n  heap policy: {}; malloc holds {} of free memory\n", ranks[0].heap_policy, bytes_text(held));
}

}  // namespace

std::string format_summary(std::span<const RankSummary> ranks, std::string_view lost) {
    std::string whose =
        ranks.size() == 1 ? fmt::format("rank {}", ranks[0].rank) : fmt::format("{} ranks", ranks.size());
    if (!lost.empty()) whose += fmt::format(", without the lost {}", lost);
    std::string text = fmt::format("tern: summary of {}\n", whose) + time_table(ranks) + traffic_table(ranks) +
                       memory_table(ranks) + heap_line(ranks);
    text.pop_back();
    return text;
}

}  // namespace tern::tool
