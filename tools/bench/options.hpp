// The command line of tern-bench.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

using Size = std::int64_t;

// What the user asked for cannot be done. Every rank throws the same one.
struct Refusal : std::runtime_error {
    using runtime_error::runtime_error;
};

enum class Format { table, json, csv };

struct Options {
    std::vector<std::string> benchmarks;
    std::optional<Size> least_size;
    std::optional<Size> most_size;
    std::optional<Size> memory_limit;  // for each rank
    std::optional<Size> iterations;    // in each sample; chosen by the clock if absent
    Size warm_up = 2;
    std::optional<Size> samples;
    bool on_device = false;
    bool full = false;
    bool help = false;
    Format format = Format::table;
    std::string label;
};

inline constexpr Size default_memory_limit = Size{1} << 30;
inline constexpr Size default_samples = 9;

extern const char* const usage;

Options parse_options(int argc, char** argv);

}  // namespace bench
