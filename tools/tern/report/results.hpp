// The JSON and CSV files of tern-bench. docs/benchmarks.md gives their format.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace tern::command {

// The results of several files, side by side.
struct Comparison {
    // Files with one label are one source, unless they measure the same thing.
    struct Source {
        std::string label;  // different for each
        std::vector<std::string> paths;
    };
    struct Measurement {
        double median;
        double low_quartile;
        double high_quartile;
    };
    using Series = std::map<double, Measurement>;  // by bytes
    struct Benchmark {
        std::string title;
        std::string unit;
        std::map<std::size_t, Series> by_source;
    };

    static Comparison read(const std::vector<std::string>& paths);

    std::vector<Source> sources;
    std::vector<Benchmark> benchmarks;
};

}  // namespace tern::command
