// The info keys that a file acts on. Others, and values that make no sense, are ignored, as the standard allows.
#pragma once

#include "base/info.hpp"
#include "io/stripes.hpp"

namespace tern {

enum class Aggregation { automatic, enable, disable };

struct FileHints {
    FileHints();

    // The info may be null.
    void update(const Info* info);
    void report(Info& info) const;
    Stripes stripes() const;

    int processes = 1, machines = 1;
    Striping wished_striping;  // for a new file
    Striping striping;         // as the file has it
    Count wished_aggregators = 0;
    Count buffer_size;  // of one aggregator
    Aggregation aggregate_reads = Aggregation::automatic;
    Aggregation aggregate_writes = Aggregation::automatic;
    unsigned permissions = 0666;  // of a new file, before the umask
};

}  // namespace tern
