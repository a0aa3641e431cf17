// tern report: chooses the kind of page, and writes it.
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

std::string html_page(std::string_view title, std::string_view body) {
    return fmt::format(
        "<!doctype html>\n<html lang=en><meta "
        "charset=utf-8><title>{0}</title><style>{1}</style>\n<h1>{0}</h1>\n{2}</html>\n",
        as_markup(title), +page_style, body);
}

void write_report(const std::vector<std::string>& inputs, const std::string& output) {
    if (!output.empty() && !output.ends_with(".html") && !output.ends_with(".svg"))
        fail(ErrorClass::arg, "the output must end in .html or .svg, but is {}", output);
    if (const std::string& directory = inputs[0]; std::filesystem::is_directory(directory)) {
        if (inputs.size() > 1 || output.ends_with(".svg")) fail(ErrorClass::arg, "one trace makes one HTML page");
        const std::string anchor = survey::event_log::anchor_in(directory);
        if (!std::filesystem::exists(anchor)) convert_trace(directory);
        return save_page(output.empty() ? directory + "/report.html" : output,
                         trace_page(Trace::read(anchor), directory));
    }
    const std::string picture = plots(read_results(inputs));
    save_page(output.empty() ? "report.html" : output,
              output.ends_with(".svg") ? picture : html_page("tern-bench", picture));
}

}  // namespace tern::command
