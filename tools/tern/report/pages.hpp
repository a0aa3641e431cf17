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
std::string html_page(std::string_view title, std::string_view body);

std::string trace_page(Trace trace, std::string_view name);

// One plot for each benchmark, as SVG.
std::string plots(const std::vector<Measurement>& measurements);

}  // namespace tern::command
