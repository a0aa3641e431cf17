// The info keys that a file acts on. Others, and values that make no sense, are ignored, as the standard allows.
#pragma once

#include "base/info.hpp"
#include "io/system_file.hpp"

namespace tern {

enum class Aggregation { automatic, enable, disable };

struct FileHints {
    explicit FileHints(int process_count);

    // The info may be null.
    void update(const Info* info);
    void report(Info& info) const;

    int processes;
    int aggregators;
    Count buffer_size;  // of one aggregator
    Aggregation aggregate_reads = Aggregation::automatic;
    Aggregation aggregate_writes = Aggregation::automatic;
    unsigned permissions = 0666;  // of a new file, before the umask
};

}  // namespace tern
