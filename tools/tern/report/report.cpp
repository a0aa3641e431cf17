// tern report: chooses the kind of page, and writes it.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>

#include "base/error.hpp"
#include "page_parts.hpp"
#include "survey/event_log.hpp"
#include "tern/commands.hpp"
#include "tern/report/pages.hpp"

namespace tern::command {
namespace {

void save_page(const std::string& path, std::string_view page) {
    FILE* file = std::fopen(path.c_str(), "we");
    const bool written = file && std::fwrite(page.data(), 1, page.size(), file) == page.size();
    if (!file || std::fclose(file) != 0 || !written) fail_with_errno(ErrorClass::io, "cannot write " + path);
    std::puts(path.c_str());
}

bool is_trace(const std::string& input) {
    return input.ends_with(".otf2") || input.ends_with(survey::event_log::suffix) ||
           std::filesystem::is_directory(input);
}

void report_trace(const std::filesystem::path& input, const std::string& output) {
    std::filesystem::path directory = is_directory(input) ? input : input.parent_path();
    if (directory.empty()) directory = ".";
    const std::filesystem::path usual_anchor = survey::event_log::anchor_in(directory);
    const bool is_anchor = input.extension() == ".otf2" && is_regular_file(input);
    if (!exists(input) && input.filename() != usual_anchor.filename())
        fail(ErrorClass::io, "{} does not exist", input.string());
    const bool has_archive = is_anchor || exists(usual_anchor);
    if (!has_archive) convert_trace(directory);
    Trace trace = Trace::read(is_anchor ? input : usual_anchor);
    if (has_archive && !trace.gaps.empty())
        fmt::print(stderr, "tern: warning: the trace in {} is incomplete:\n{}", directory.string(), trace.gaps);
    save_page(output.empty() ? (directory / "report.html").string() : output,
              trace_page(std::move(trace), canonical(directory).filename().string()));
}

}  // namespace

std::string as_markup(std::string_view text) {
    std::string markup;
    for (const char letter : text) {
        const bool special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
        markup += special ? fmt::format("&#{};", int{letter})
                          : std::string(1, static_cast<unsigned char>(letter) < ' ' ? ' ' : letter);
    }
    return markup;
}

std::string figure_text(double value) {
    const double size = std::abs(value);
    if (size > 0 && size < 1) return fmt::format("{:#.3g}", value);
    return fmt::format("{:.{}f}", value, size == 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

std::string html_table(std::string_view name, std::string_view head, std::string_view rows) {
    return fmt::format("<div class=table><table{}{}><thead>{}<tbody>\n{}</table></div>",
                       name.empty() ? "" : " id=", name, head, rows);
}

std::string html_page(std::string_view title, std::string_view body) {
    return fmt::format(
        "<!doctype html>\n<html lang=en><meta charset=utf-8>\n"
        "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
        "<title>{0}</title><style>{1}</style>\n<h1>{0}</h1>\n{2}</html>\n",
        as_markup(title), +page_style, body);
}

void write_report(const std::vector<std::string>& inputs, const std::string& output) {
    if (!output.empty() && !output.ends_with(".html") && !output.ends_with(".svg"))
        fail(ErrorClass::arg, "the output must end in .html or .svg, but is {}", output);
    const auto trace = std::find_if(inputs.begin(), inputs.end(), is_trace);
    if (trace == inputs.end()) {
        const Comparison comparison = Comparison::read(inputs);
        return save_page(output.empty() ? "report.html" : output,
                         output.ends_with(".svg") ? all_plots(comparison) : benchmark_page(comparison));
    }
    if (inputs.size() > 1 || output.ends_with(".svg"))
        fail(ErrorClass::arg, "{} is a trace, which makes one HTML page by itself", *trace);
    report_trace(*trace, output);
}

}  // namespace tern::command
