// Plots of tern-bench's results: lines over sizes on logarithmic axes, or bars where a benchmark has one size.
#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "tern/report/pages.hpp"

namespace tern::command {
namespace {

constexpr const char* plot_colours[] = {"#d1495b", "#2f6fb5", "#edae49", "#2a9d6f",
                                        "#8e5fb8", "#45b5c9", "#8a6d3b", "#5b6675"};
constexpr int plot_columns = 3;
constexpr int plot_width = 380;
constexpr int plot_height = 240;
constexpr int title_height = 28;
constexpr int bar_step = 26;
constexpr int legend_line = 20;
// The area inside the axes.
constexpr int area_left = 56, area_top = 10, area_width = 300, area_height = 190;

const char* colour_of(std::size_t source) { return plot_colours[source % std::size(plot_colours)]; }

// Lines differ in more than colour, and in five ways, so that few pairs of sources look alike.
std::string stroke_of(std::size_t source) {
    constexpr const char* dashes[] = {"none", "7 3", "2 2", "9 3 2 3", "4 5"};
    return fmt::format("stroke='{}' stroke-width='2' stroke-dasharray='{}' fill='none'", colour_of(source),
                       dashes[source % std::size(dashes)]);
}

std::string svg_of(std::size_t width, std::size_t height, std::string_view content) {
    return fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
        "font-family='sans-serif' font-size='12' fill='#1c2430'>{2}</svg>",
        width, height, content);
}

std::string caption(double x, double y, std::string_view anchor, std::string_view text) {
    return fmt::format("<text x='{:.0f}' y='{:.0f}' text-anchor='{}'>{}</text>\n", x, y, anchor, as_markup(text));
}

std::string size_text(int doublings) {
    return fmt::format("{}{}", 1 << doublings % 10,
                       doublings < 10 ? "" : std::string(1, "KMGTP"[std::min(doublings / 10, 5) - 1]));
}

bool has_one_size(const Comparison::Benchmark& benchmark) {
    const double size = benchmark.by_source.begin()->second.begin()->first;
    return std::all_of(benchmark.by_source.begin(), benchmark.by_source.end(),
                       [&](const auto& each) { return each.second.size() == 1 && each.second.contains(size); });
}

std::string bars(const Comparison::Benchmark& benchmark) {
    double most = 1e-9;
    for (const auto& [source, series] : benchmark.by_source) most = std::max(most, series.begin()->second.median);
    const int step = std::min<int>(bar_step, area_height / benchmark.by_source.size());
    std::string svg;
    int y = area_top;
    for (const auto& [source, series] : benchmark.by_source) {
        const double median = series.begin()->second.median;
        const double length = std::max(0.0, median / most * (area_width - 30));
        svg += fmt::format("<rect x='20' y='{}' width='{:.1f}' height='{}' fill='{}'/>\n", y, length, step * 3 / 4,
                           colour_of(source));
        svg += caption(26 + length, y + step * 0.375 + 4, "start", figure_text(median));
        y += step;
    }
    return svg;
}

std::string lines(const Comparison::Benchmark& benchmark) {
    const auto doublings = [](double bytes) { return std::log2(std::clamp(bytes, 1.0, 1e18)); };
    const auto decades = [](double value) { return std::log10(std::clamp(value, 1e-9, 1e18)); };
    double left = 64, right = 0, bottom = 99, top = -99;
    for (const auto& [source, series] : benchmark.by_source)
        for (const auto& [bytes, each] : series) {
            left = std::min(left, doublings(bytes));
            right = std::max({right, doublings(bytes), left + 1});
            bottom = std::min(bottom, std::floor(decades(std::min(each.low_quartile, each.median))));
            top = std::max(top, std::floor(decades(std::max(each.high_quartile, each.median))) + 1);
        }
    const auto x = [&](double place) { return area_left + (place - left) / (right - left) * area_width; };
    const auto y = [&](double place) { return area_top + (top - place) / (top - bottom) * area_height; };

    std::string svg;
    for (int decade = static_cast<int>(bottom); decade <= top; ++decade) {
        svg += fmt::format("<path d='M{} {:.1f}h{}' stroke='#dde2e8'/>", area_left, y(decade), area_width);
        svg += caption(area_left - 6, y(decade) + 4, "end", fmt::format("{:g}", std::pow(10, decade)));
    }
    for (int place = static_cast<int>(std::ceil(left)); place <= right; place += static_cast<int>(right - left) / 7 + 1)
        svg += caption(x(place), area_top + area_height + 16, "middle", size_text(place));
    svg += caption(area_left + area_width / 2.0, area_top + area_height + 32, "middle", "bytes");
    for (const auto& [source, series] : benchmark.by_source) {
        std::string points, spreads;
        for (const auto& [bytes, each] : series) {
            const double at = x(doublings(bytes));
            points += fmt::format("{:.1f},{:.1f} ", at, y(decades(each.median)));
            spreads +=
                fmt::format("M{:.1f} {:.1f}V{:.1f}", at, y(decades(each.low_quartile)), y(decades(each.high_quartile)));
        }
        svg += fmt::format(
            "<polyline {} points='{}'/><path stroke='{}' stroke-width='4' stroke-linecap='round' d='{}'/>\n",
            stroke_of(source), points, colour_of(source), spreads);
    }
    return svg;
}

}  // namespace

std::string line_sample(std::size_t source) {
    return svg_of(24, 12, fmt::format("<path d='M0 6h24' {}/>", stroke_of(source)));
}

std::string plot(const Comparison::Benchmark& benchmark) {
    if (!has_one_size(benchmark)) return svg_of(plot_width, plot_height, lines(benchmark));
    return svg_of(plot_width, area_top + std::min<std::size_t>(area_height, bar_step * benchmark.by_source.size()),
                  bars(benchmark));
}

std::string all_plots(const Comparison& comparison) {
    const auto placed = [](std::size_t x, std::size_t y, std::string_view content) {
        return fmt::format("<g transform='translate({} {})'>{}</g>\n", x, y, content);
    };
    std::string svg = "<rect width='100%' height='100%' fill='#fff'/>\n";
    for (std::size_t source = 0; source < comparison.sources.size(); ++source)
        svg += placed(20, 8 + source * legend_line,
                      line_sample(source) + caption(32, 10, "start", comparison.sources[source].label));
    const std::size_t top = (comparison.sources.size() + 1) * legend_line, row_height = title_height + plot_height;
    for (std::size_t place = 0; place < comparison.benchmarks.size(); ++place) {
        const Comparison::Benchmark& benchmark = comparison.benchmarks[place];
        svg += placed(place % plot_columns * plot_width, top + place / plot_columns * row_height,
                      "<g font-weight='bold'>" + caption(20, 20, "start", benchmark.title) + "</g>" +
                          placed(0, title_height, plot(benchmark)));
    }
    const std::size_t rows = (comparison.benchmarks.size() + plot_columns - 1) / plot_columns;
    return svg_of(plot_columns * plot_width, top + rows * row_height, svg) + '\n';
}

}  // namespace tern::command
