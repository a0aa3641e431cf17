// The page for a trace. The tables are written here; page.js draws the timeline and the matrix from embedded data.
#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "page_parts.hpp"
#include "tern/report/pages.hpp"
#include "tern/report/waiting.hpp"

namespace tern::command {
namespace {

// Browsers hold this many calls with ease. Of more, the timeline keeps those under way at evenly spaced instants.
constexpr Count most_timeline_calls = 6'000'000;
constexpr int most_matrix_rows = 256;
constexpr int most_blamed_ranks = 10;

std::string duration_text(double time) {
    return time >= 1e9   ? fmt::format("{:.2f} s", time / 1e9)
           : time >= 1e6 ? fmt::format("{:.2f} ms", time / 1e6)
                         : fmt::format("{:.2f} µs", time / 1e3);
}

std::string bar(double fraction) { return fmt::format("<td class=bar><i style='width:{:.1f}%'></i>", 100 * fraction); }

// Five bits a character, lowest first: from '?' up if more follow, and from '0' for the last, which has three.
void put_number(std::string& text, std::uint64_t number) {
    for (; number >= 8; number >>= 5) text += static_cast<char>('?' + (number & 31));
    text += static_cast<char>('0' + number);
}

std::string timeline_data(const Trace& trace) {
    Count calls = 0;
    for (const Trace::Row& row : trace.rows) calls += std::ssize(row.calls);
    const Nanoseconds spacing =
        calls <= most_timeline_calls ? 0 : trace.duration / (most_timeline_calls / std::ssize(trace.rows) + 1) + 1;
    const auto shown = [spacing](const Trace::Call& call) {
        return spacing == 0 || call.begin / spacing != call.end / spacing;
    };

    std::string data;
    for (const Count number : {trace.duration, spacing, Count{std::ssize(trace.rows)}}) put_number(data, number);
    for (const Trace::Row& row : trace.rows) {
        for (const Count number :
             {Count{row.rank}, Count{row.thread}, Count{std::count_if(row.calls.begin(), row.calls.end(), shown)}})
            put_number(data, number);
        Nanoseconds before = 0;
        for (const Trace::Call& call : row.calls) {
            if (!shown(call)) continue;
            for (const Count number : {call.begin - before, call.end - call.begin, Count{call.procedure}})
                put_number(data, number);
            before = call.end;
        }
    }
    return data;
}

std::string matrix_data(const Trace& trace) {
    const int ranks_a_row = (trace.ranks + most_matrix_rows - 1) / most_matrix_rows;
    std::map<std::pair<int, int>, Trace::Traffic> cells;
    for (const auto& [pair, traffic] : trace.traffic) {
        Trace::Traffic& cell = cells[{pair.first / ranks_a_row, pair.second / ranks_a_row}];
        cell = {cell.transfers + traffic.transfers, cell.bytes + traffic.bytes};
    }
    std::string data;
    for (const Count number : {Count{trace.ranks}, Count{ranks_a_row}, Count{std::ssize(cells)}})
        put_number(data, number);
    for (const auto& [pair, cell] : cells)
        for (const Count number : {Count{pair.first}, Count{pair.second}, cell.transfers, cell.bytes})
            put_number(data, number);
    return data;
}

std::string procedure_table(const Trace& trace) {
    struct Use {
        std::uint32_t procedure = 0;
        Count calls = 0;
        double total = 0;
        std::vector<Nanoseconds> by_rank;
    };
    std::vector<Use> uses;
    for (std::uint32_t procedure = 0; procedure < trace.procedures.size(); ++procedure)
        uses.push_back({procedure, 0, 0, std::vector<Nanoseconds>(trace.ranks)});
    for (const Trace::Row& row : trace.rows)
        for (const Trace::Call& call : row.calls) {
            Use& use = uses[call.procedure];
            ++use.calls;
            use.total += static_cast<double>(call.end - call.begin);
            use.by_rank[row.rank] += call.end - call.begin;
        }
    std::sort(uses.begin(), uses.end(), [](const Use& a, const Use& b) { return a.total > b.total; });

    std::string table =
        "<table id=procedures><tr><th>call<th>calls<th>least a rank<th>mean<th>most<th>of the run<th>\n";
    for (const Use& use : uses) {
        const auto [least, most] = std::minmax_element(use.by_rank.begin(), use.by_rank.end());
        const double share = use.total / trace.ranks / static_cast<double>(trace.duration);
        table += fmt::format("<tr data-procedure={}><td><b></b>{}<td>{}<td>{}<td>{}<td>{}<td>{:.1f}%{}\n",
                             use.procedure, as_markup(trace.procedures[use.procedure]), use.calls,
                             duration_text(*least), duration_text(use.total / trace.ranks), duration_text(*most),
                             100 * share, bar(std::min(share, 1.0)));
    }
    return table + "</table>";
}

std::string blame_table(const std::vector<Blame>& blame) {
    std::vector<int> ranks(blame.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    std::stable_sort(ranks.begin(), ranks.end(), [&](int a, int b) { return blame[a].total() > blame[b].total(); });
    std::erase_if(ranks, [&](int rank) { return blame[rank].total() == 0; });
    if (ranks.empty()) return "<p>No rank waited for a late message or in a blocking collective.";
    ranks.resize(std::min<std::size_t>(ranks.size(), most_blamed_ranks));

    std::string table = "<table id=blame><tr><th>rank<th>by late messages<th>by coming last to collectives<th>\n";
    for (const int rank : ranks)
        table +=
            fmt::format("<tr><td>rank {}<td>{}<td>{}{}\n", rank, duration_text(blame[rank].by_late_sends),
                        duration_text(blame[rank].by_late_collectives),
                        bar(static_cast<double>(blame[rank].total()) / static_cast<double>(blame[ranks[0]].total())));
    return table + "</table>";
}

}  // namespace

std::string trace_page(Trace trace, std::string_view name) {
    const std::string blame = blame_table(assign_blame(trace));
    return html_page(fmt::format("Trace of {}", name),
                     fmt::format(R"(<p>{} ranks, {} events, {}
<h2>Timeline</h2>
<p class=hint>Drag to move. Scroll, or press + and −, to zoom. Double-click to see all. Grey is time outside MPI.
<canvas id=timeline tabindex=0></canvas><p id=timeline-note class=note>
<div class=columns><section><h2>Time by call</h2><div class=scrolling>{}</div>
<h2>Ranks that keep the others waiting</h2><p class=hint>The time that all other ranks lost to each.{}</section>
<section><h2>Who sends to whom</h2>
<p class=hint>Bytes in messages and one-sided operations. Senders go down, receivers across.
<canvas id=matrix></canvas><p id=matrix-note class=note></section></div>
<script type=text/plain id=timeline-data>{}</script>
<script type=text/plain id=matrix-data>{}</script>
<script>{}</script>
)",
                                 trace.ranks, trace.events, duration_text(trace.duration), procedure_table(trace),
                                 blame, timeline_data(trace), matrix_data(trace), +page_script));
}

}  // namespace tern::command
