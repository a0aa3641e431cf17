// Printing results as they come, in the format asked for. Only rank 0 prints.
#pragma once

#include <string>
#include <vector>

#include "options.hpp"

namespace bench {

// The version of the JSON and CSV files.
inline constexpr int results_version = 1;

struct Result {
    std::string benchmark;
    Size bytes;
    std::string unit;
    std::vector<double> samples;
    Size iterations;
};

class Printer {
public:
    explicit Printer(const Options& options);

    void print(Result result);
    // Says what was left out, without disturbing JSON or CSV.
    void remark(const std::string& text) const;
    void finish() const;

private:
    const Options& options_;
    std::string label_;
    std::string heading_;  // of the table that is being printed
    bool first_ = true;
};

}  // namespace bench
