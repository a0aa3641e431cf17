// The JSON and CSV files of tern-bench. docs/benchmarks.md gives their format.
#pragma once

#include <string>
#include <vector>

namespace tern::command {

struct Measurement {
    std::string label;  // different for each file in which the benchmark has these ranks and bytes
    std::string benchmark;
    std::string unit;
    long ranks;
    double bytes;
    double median;
    double low_quartile;
    double high_quartile;
};

std::vector<Measurement> read_results(const std::vector<std::string>& paths);

}  // namespace tern::command
