// The page for tern-bench's results: a legend, and for each benchmark its plot and its values.
#include <set>

#include "base/error.hpp"
#include "tern/report/pages.hpp"

namespace tern::command {
namespace {

std::string legend(const Comparison& comparison) {
    std::string list = "<ul class='legend sources'>";
    for (std::size_t source = 0; source < comparison.sources.size(); ++source) {
        std::string paths;
        for (const std::string& path : comparison.sources[source].paths) paths += (paths.empty() ? "" : ", ") + path;
        list += fmt::format("<li>{}{} <span class=hint>from {}</span>", line_sample(source),
                            as_markup(comparison.sources[source].label), as_markup(paths));
    }
    return list + "</ul>";
}

std::string row_of(const Comparison::Benchmark& benchmark, double bytes) {
    const Comparison::Series& first = benchmark.by_source.begin()->second;
    const double base = first.contains(bytes) ? first.at(bytes).median : 0;
    std::string row = fmt::format("<tr><td>{:.0f}", bytes);
    for (const auto& [source, series] : benchmark.by_source) {
        const auto found = series.find(bytes);
        row += "<td>" + (found == series.end() ? "–" : figure_text(found->second.median));
        if (&series == &first) continue;
        row += "<td class=ratio>" +
               (found == series.end() || base <= 0 ? "–" : figure_text(found->second.median / base) + "×");
    }
    return row + '\n';
}

std::string section_of(const Comparison& comparison, const Comparison::Benchmark& benchmark) {
    const std::size_t first = benchmark.by_source.begin()->first;
    std::set<double> sizes;
    std::string labels = "<tr><th rowspan=2>Bytes", units = "<tr>", rows;
    for (const auto& [source, series] : benchmark.by_source) {
        for (const auto& [bytes, measurement] : series) sizes.insert(bytes);
        labels += fmt::format("<th class=source colspan={}>{}<br>{}", source == first ? 1 : 2, line_sample(source),
                              as_markup(comparison.sources[source].label));
        units += "<th>" + as_markup(benchmark.unit) + (source == first ? "" : "<th>Ratio");
    }
    for (const double bytes : sizes) rows += row_of(benchmark, bytes);
    return fmt::format(
        "<section><h2>{}</h2><p class=hint>{} is better.{}</p>{}{}</section>\n", as_markup(benchmark.title),
        benchmark.unit.ends_with("/s") ? "Higher" : "Lower",
        benchmark.by_source.size() == 1 ? "" : " Ratios are to " + as_markup(comparison.sources[first].label) + ".",
        plot(benchmark), html_table("", labels + units, rows));
}

}  // namespace

std::string benchmark_page(const Comparison& comparison) {
    std::string sections;
    for (const Comparison::Benchmark& each : comparison.benchmarks) sections += section_of(comparison, each);
    return html_page(
        "Results of tern-bench",
        fmt::format("{}<p class=hint>Values are medians. In the plots both axes are logarithmic, and upright "
                    "strokes span the quartiles.</p>\n<div class='columns plots'>{}</div>\n",
                    legend(comparison), sections));
}

}  // namespace tern::command
