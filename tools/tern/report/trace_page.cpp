// The page for a trace. The tables are written here; page.js draws the timeline and the matrix from embedded data.
#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "launch/text.hpp"
#include "page_parts.hpp"
#include "tern/report/pages.hpp"
#include "tern/report/waiting.hpp"

namespace tern::command {
namespace {

// Browsers hold this many calls with ease. Of more, the timeline keeps those under way at evenly spaced instants.
constexpr Count most_timeline_calls = 6'000'000;
constexpr int most_matrix_rows = 256;

std::string duration_text(double time) {
    if (time == 0) return "0";
    const auto [size, unit] = time >= 999.5e6   ? std::pair(1e9, "s")
                              : time >= 999.5e3 ? std::pair(1e6, "ms")
                              : time >= 999.5   ? std::pair(1e3, "µs")
                                                : std::pair(1.0, "ns");
    return fmt::format("{} {}", figure_text(time / size), unit);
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
            for (const Count number : {call.begin - before, call.end - call.begin, Count{call.site}})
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

// For page.js, which numbers sites by their order here.
std::string site_list(const Trace& trace) {
    std::string list;
    for (const Trace::Site& site : trace.sites)
        list += fmt::format("<li data-procedure={}>{}</li>", site.procedure, as_markup(site.place));
    return list;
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
            Use& use = uses[trace.sites[call.site].procedure];
            ++use.calls;
            use.total += static_cast<double>(call.end - call.begin);
            use.by_rank[row.rank] += call.end - call.begin;
        }
    std::stable_sort(uses.begin(), uses.end(), [](const Use& a, const Use& b) { return a.total > b.total; });

    std::string rows;
    for (const Use& use : uses) {
        const auto [least, most] = std::minmax_element(use.by_rank.begin(), use.by_rank.end());
        const double share = use.total / trace.ranks / static_cast<double>(trace.duration);
        rows += fmt::format("<tr data-procedure={}><td><b></b>{}<td>{}<td>{}<td>{}<td>{}<td>{:.1f}%{}\n", use.procedure,
                            as_markup(trace.procedures[use.procedure]), use.calls, duration_text(*least),
                            duration_text(use.total / trace.ranks), duration_text(*most), 100 * share,
                            bar(std::min(share, 1.0)));
    }
    return html_table(
        "procedures",
        "<tr><th rowspan=2>Procedure<th rowspan=2>Calls by all ranks<th colspan=3>Time that one rank spent in it"
        "<th rowspan=2>Share of the run<td rowspan=2 class=bar><tr><th>Least<th>Mean<th>Most",
        rows);
}

std::string blame_table(const std::vector<Blame>& blame) {
    std::vector<std::pair<Nanoseconds, int>> totals;
    Nanoseconds sum = 0;
    for (int rank = 0; rank < std::ssize(blame); ++rank) {
        const Nanoseconds total = std::reduce(blame[rank].begin(), blame[rank].end());
        if (total > 0) totals.emplace_back(total, rank);
        sum += total;
    }
    if (totals.empty()) return "<p>No rank waited for another.";
    std::stable_sort(totals.begin(), totals.end(), [](const auto& a, const auto& b) { return a.first > b.first; });

    std::string rows;
    for (const auto& [total, rank] : totals) {
        const double share = static_cast<double>(total) / static_cast<double>(sum);
        rows +=
            fmt::format("<tr><td>rank {}<td>{}<td>{}<td>{}<td>{}<td>{:.0f}%{}\n", rank,
                        duration_text(blame[rank][Wait::for_sender]), duration_text(blame[rank][Wait::for_receiver]),
                        duration_text(blame[rank][Wait::in_collective]), duration_text(total), 100 * share, bar(share));
    }
    return html_table(
        "blame",
        "<tr><th rowspan=2>Late rank<th colspan=4>Time that others lost to it<th rowspan=2>Share of all waiting"
        "<td rowspan=2 class=bar><tr><th>In receives<th>In sends<th>In collec&shy;tives<th>Total",
        rows);
}

std::string site_table(const Trace& trace, const std::vector<Wait>& waits) {
    struct Waiting {
        std::uint32_t site = 0;
        Count calls = 0;
        Nanoseconds time = 0;
        std::map<int, Nanoseconds> by_awaited_rank;
    };
    std::vector<Waiting> all(trace.sites.size());
    for (const Wait& wait : waits) {
        const Trace::Call& call = trace[wait.call];
        Waiting& waiting = all[call.site];
        waiting.site = call.site;
        ++waiting.calls;
        waiting.time += wait.until - call.begin;
        waiting.by_awaited_rank[trace.rows[wait.for_row].rank] += wait.until - call.begin;
    }
    std::erase_if(all, [](const Waiting& each) { return each.calls == 0; });
    if (all.empty()) return "<p>There are none.";
    std::stable_sort(all.begin(), all.end(), [](const Waiting& a, const Waiting& b) { return a.time > b.time; });

    std::string rows;
    for (const Waiting& each : all) {
        const Trace::Site& site = trace.sites[each.site];
        const auto awaited = std::max_element(each.by_awaited_rank.begin(), each.by_awaited_rank.end(),
                                              [](const auto& a, const auto& b) { return a.second < b.second; });
        rows += fmt::format("<tr><td>{} <span class=hint>in {}</span><td>{}<td>{}<td>rank {}{}\n",
                            as_markup(trace.procedures[site.procedure]),
                            site.place.empty() ? "an unrecorded place" : as_markup(site.place), each.calls,
                            duration_text(each.time), awaited->first,
                            bar(static_cast<double>(each.time) / static_cast<double>(all[0].time)));
    }
    return html_table(
        "sites", "<tr><th>Call<th>Calls that waited<th>Time waited by all ranks<th>Mostly for<td class=bar>", rows);
}

std::string warning_of(const Trace& trace) {
    if (trace.gaps.empty()) return {};
    std::string warning = "<div class=warning><strong>This trace is incomplete.</strong>";
    for (const std::string_view line : launch::split(trace.gaps, "\n")) warning += "<br>" + as_markup(line);
    return warning + "</div>";
}

}  // namespace

std::string trace_page(Trace trace, std::string_view name) {
    const std::vector<Wait> waits = find_waits(trace);
    return html_page(
        fmt::format("Trace of {}", name),
        fmt::format(R"(<p>{} rank{}, {} events, {}</p>{}
<section><h2>Timeline</h2>
<p class=hint>Drag to move. To zoom, pinch, scroll with Ctrl, or click and then scroll.
<span class=keys>Keys: <kbd>+</kbd> <kbd>−</kbd> zoom, <kbd>←</kbd> <kbd>→</kbd> move, <kbd>↑</kbd> <kbd>↓</kbd> choose a
rank, <kbd>N</kbd> <kbd>P</kbd> next and previous call, <kbd>0</kbd> show all.</span></p>
<ul id=timeline-key class=legend></ul>
<div class=pinned><div class=controls><button id=zoom-in>Zoom in</button><button id=zoom-out>Zoom out</button>
<button id=reset>Show all</button><span id=timeline-view></span></div>
<p id=timeline-note class=note aria-live=polite>Point at a call, or tap it, for its name, length and line.</p></div>
<canvas id=timeline tabindex=0 role=application aria-label="Timeline of each rank's calls"></canvas></section>
<div class=columns><div>
<section><h2>Ranks that keep the others waiting</h2>
<p class=hint>While a late rank is itself waiting, the time counts against the rank that it waits for.</p>{}</section>
<section><h2>Lines that wait</h2><p class=hint>From the start of a call until the last rank that it needs has come.</p>{}</section>
</div><div>
<section><h2>Time by procedure</h2>{}</section>
<section><h2>Who sends to whom</h2>
<p class=hint>Bytes in messages and one-sided operations. Senders go down, receivers across. <span id=matrix-key></span></p>
<p id=matrix-note class="note pinned" aria-live=polite>Point at a cell, tap it, or use the arrow keys.</p>
<canvas id=matrix tabindex=0 role=application aria-label="Bytes from each rank to each other"></canvas></section>
</div></div>
<ol id=site-data hidden>{}</ol>
<script type=text/plain id=timeline-data>{}</script>
<script type=text/plain id=matrix-data>{}</script>
<script>{}</script>
)",
                    trace.ranks, trace.ranks == 1 ? "" : "s", trace.events, duration_text(trace.duration),
                    warning_of(trace), blame_table(assign_blame(trace, waits)), site_table(trace, waits),
                    procedure_table(trace), site_list(trace), timeline_data(trace), matrix_data(trace), +page_script));
}

}  // namespace tern::command
