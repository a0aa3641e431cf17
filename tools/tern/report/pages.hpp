// The pages that `tern report` writes. Each is one file that needs no other.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tern/report/results.hpp"
#include "tern/report/trace.hpp"

namespace tern::command {

// For HTML and SVG, between tags or in an attribute.
std::string as_markup(std::string_view text);
// With three significant digits, or all before the point.
std::string figure_text(double value);
// `name` is its id, unless it is empty.
std::string html_table(std::string_view name, std::string_view head, std::string_view rows);
std::string html_page(std::string_view title, std::string_view body);

std::string trace_page(Trace trace, std::string_view name);
std::string benchmark_page(const Comparison& comparison);

// One benchmark's plot, and all of them with a legend, as SVG.
std::string plot(const Comparison::Benchmark& benchmark);
std::string all_plots(const Comparison& comparison);
// A sample of a source's line.
std::string line_sample(std::size_t source);

}  // namespace tern::command
