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
constexpr int plot_height = 260;
constexpr int legend_line = 20;
// The area inside the axes.
constexpr int area_left = 56, area_top = 32, area_width = 300, area_height = 190;

using Series = std::vector<const Measurement*>;

struct Plot {
    std::string title;
    std::map<std::size_t, Series> by_label;
    Series all;
};

const char* colour_of(std::size_t label) { return plot_colours[label % std::size(plot_colours)]; }

std::string caption(double x, double y, std::string_view anchor, std::string_view text) {
    return fmt::format("<text x='{:.0f}' y='{:.0f}' text-anchor='{}'>{}</text>\n", x, y, anchor, as_markup(text));
}

std::string size_text(int doublings) {
    return fmt::format("{}{}", 1 << doublings % 10,
                       doublings < 10 ? "" : std::string(1, "KMGTP"[std::min(doublings / 10, 5) - 1]));
}

std::string bars(const Plot& plot) {
    double most = 1e-9;
    for (const Measurement* each : plot.all) most = std::max(most, each->median);
    const int step = std::min<int>(30, area_height / plot.by_label.size());
    std::string svg;
    int y = area_top;
    for (const auto& [label, series] : plot.by_label) {
        const double median = series[0]->median;
        const double length = std::max(0.0, median / most * (area_width - 30));
        svg += fmt::format("<rect x='20' y='{}' width='{:.1f}' height='{}' fill='{}'/>\n", y, length, step * 3 / 4,
                           colour_of(label));
        svg += caption(26 + length, y + step * 0.375 + 4, "start",
                       median < 1000 ? fmt::format("{:.3g}", median) : fmt::format("{:.0f}", median));
        y += step;
    }
    return svg;
}

std::string lines(const Plot& plot) {
    const auto doublings = [](double bytes) { return std::log2(std::clamp(bytes, 1.0, 1e18)); };
    const auto decades = [](double value) { return std::log10(std::clamp(value, 1e-9, 1e18)); };
    double left = 64, right = 0, bottom = 99, top = -99;
    for (const Measurement* each : plot.all) {
        left = std::min(left, doublings(each->bytes));
        right = std::max({right, doublings(each->bytes), left + 1});
        bottom = std::min(bottom, std::floor(decades(each->low_quartile)));
        top = std::max(top, std::floor(decades(each->high_quartile)) + 1);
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
    for (const auto& [label, series] : plot.by_label) {
        std::string points, spreads;
        for (const Measurement* each : series) {
            const double at = x(doublings(each->bytes));
            points += fmt::format("{:.1f},{:.1f} ", at, y(decades(each->median)));
            spreads += fmt::format("M{:.1f} {:.1f}V{:.1f}", at, y(decades(each->low_quartile)),
                                   y(decades(each->high_quartile)));
        }
        svg += fmt::format(
            "<g stroke='{}' stroke-width='2' stroke-linecap='round' fill='none'><polyline points='{}'/>"
            "<path stroke-width='4' d='{}'/></g>\n",
            colour_of(label), points, spreads);
    }
    return svg;
}

}  // namespace

std::string plots(const std::vector<Measurement>& measurements) {
    std::vector<std::string> labels;
    std::vector<Plot> all;
    for (const Measurement& each : measurements) {
        const std::size_t label = std::find(labels.begin(), labels.end(), each.label) - labels.begin();
        if (label == labels.size()) labels.push_back(each.label);
        const std::string title = fmt::format("{}, {} ranks ({})", each.benchmark, each.ranks, each.unit);
        auto plot = std::find_if(all.begin(), all.end(), [&](const Plot& known) { return known.title == title; });
        if (plot == all.end()) plot = all.insert(plot, {title});
        plot->by_label[label].push_back(&each);
        plot->all.push_back(&each);
    }

    const std::size_t legend_height = ((labels.size() + plot_columns - 1) / plot_columns + 1) * legend_line;
    const std::size_t width = plot_columns * plot_width;
    const std::size_t height = legend_height + (all.size() + plot_columns - 1) / plot_columns * plot_height;
    std::string svg = fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
        "font-family='sans-serif' font-size='12' fill='#1c2430'>\n<rect width='{0}' height='{1}' fill='#fff'/>\n",
        width, height);
    for (std::size_t label = 0; label < labels.size(); ++label) {
        const std::size_t x = 20 + label % plot_columns * plot_width, y = 8 + label / plot_columns * legend_line;
        svg += fmt::format("<rect x='{}' y='{}' width='12' height='12' fill='{}'/>", x, y, colour_of(label));
        svg += caption(x + 18, y + 10, "start", labels[label]);
    }
    for (std::size_t place = 0; place < all.size(); ++place) {
        const Plot& plot = all[place];
        const bool one_size = std::all_of(plot.all.begin(), plot.all.end(),
                                          [&](const Measurement* each) { return each->bytes == plot.all[0]->bytes; });
        svg += fmt::format("<g transform='translate({} {})'><g font-weight='bold'>{}</g>{}</g>\n",
                           place % plot_columns * plot_width, legend_height + place / plot_columns * plot_height,
                           caption(20, 16, "start", plot.title), one_size ? bars(plot) : lines(plot));
    }
    return svg + "</svg>\n";
}

}  // namespace tern::command
