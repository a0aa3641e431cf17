#include "results.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include "benchmark.hpp"

namespace bench {
namespace {

std::string library_name() {
    std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
    int length = 0;
    MPI_Get_library_version(text.data(), &length);
    text.resize(text.find_first_of(std::string(",\n\0", 3)));
    std::replace(text.begin(), text.end(), '\t', ' ');
    text.erase(std::unique(text.begin(), text.end(), [](char a, char b) { return a == ' ' && b == ' '; }), text.end());
    return text;
}

std::string json_string(const std::string& text) {
    std::string quoted = "\"";
    for (const unsigned char letter : text) {
        char escape[8];
        std::snprintf(escape, sizeof escape, letter < ' ' || letter == '"' || letter == '\\' ? "\\u%04x" : "%c",
                      letter);
        quoted += escape;
    }
    return quoted + '"';
}

// A leading apostrophe keeps a spreadsheet from taking the text for a formula.
std::string csv_field(const std::string& text) {
    std::string quoted = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
    for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
    return quoted + '"';
}

double quantile(const std::vector<double>& sorted, double fraction) {
    const double place = fraction * static_cast<double>(sorted.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    const std::size_t above = std::min(below + 1, sorted.size() - 1);
    return sorted[below] + (sorted[above] - sorted[below]) * (place - static_cast<double>(below));
}

}  // namespace

Printer::Printer(const Options& options)
    : options_(options),
      label_(options.label.empty() ? library_name() + (options.on_device ? " on GPUs" : "") : options.label) {
    if (rank != 0) return;
    const Size limit = options.memory_limit.value_or(default_memory_limit);
    switch (options.format) {
        case Format::table:
            std::printf("# tern-bench on %s: %d ranks, memory limit %" PRId64 " bytes a rank\n", label_.c_str(), ranks,
                        limit);
            break;
        case Format::json:
            std::printf("{\"tern_bench\": %d, \"label\": %s, \"ranks\": %d, \"memory_limit\": %" PRId64
                        ", \"results\": [",
                        results_version, json_string(label_).c_str(), ranks, limit);
            break;
        case Format::csv:
            std::puts(
                "tern_bench,label,ranks,benchmark,bytes,unit,median,low_quartile,high_quartile,min,max,iterations");
    }
}

void Printer::print(Result result) {
    if (rank != 0) return;
    std::vector<double>& samples = result.samples;
    std::sort(samples.begin(), samples.end());
    const double median = quantile(samples, 0.5);
    const double low = quantile(samples, 0.25);
    const double high = quantile(samples, 0.75);
    const char* name = result.benchmark.c_str();
    if (options_.format == Format::json) {
        std::printf(
            "%s\n  {\"benchmark\": \"%s\", \"bytes\": %" PRId64
            ", \"unit\": \"%s\", \"median\": %.6g, "
            "\"low_quartile\": %.6g, \"high_quartile\": %.6g, \"min\": %.6g, \"max\": %.6g, \"iterations\": %" PRId64
            "}",
            first_ ? "" : ",", name, result.bytes, result.unit.c_str(), median, low, high, samples.front(),
            samples.back(), result.iterations);
    } else if (options_.format == Format::csv) {
        std::printf("%d,%s,%d,%s,%" PRId64 ",%s,%.6g,%.6g,%.6g,%.6g,%.6g,%" PRId64 "\n", results_version,
                    csv_field(label_).c_str(), ranks, name, result.bytes, result.unit.c_str(), median, low, high,
                    samples.front(), samples.back(), result.iterations);
    } else {
        if (heading_ != result.benchmark) {
            std::printf("\n# %s\n%12s %14s %8s", name, "bytes", result.unit.c_str(), "spread");
            options_.full ? std::printf(" %14s %14s %10s\n", "min", "max", "iterations") : std::puts("");
        }
        std::printf("%12" PRId64 " %14.3f %7.1f%%", result.bytes, median, median > 0 ? 100 * (high - low) / median : 0);
        options_.full
            ? std::printf(" %14.3f %14.3f %10" PRId64 "\n", samples.front(), samples.back(), result.iterations)
            : std::puts("");
    }
    heading_ = result.benchmark;
    first_ = false;
    std::fflush(stdout);
}

void Printer::remark(const std::string& text) const {
    if (rank == 0) std::fprintf(options_.format == Format::table ? stdout : stderr, "# %s\n", text.c_str());
}

void Printer::finish() const {
    if (rank == 0 && options_.format == Format::json) std::puts("\n]}");
}

}  // namespace bench
