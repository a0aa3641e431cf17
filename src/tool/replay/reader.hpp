// Reads one file of a record. The file stays mapped for good, and a copy of a reader goes on from the same place.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tool/replay/format.hpp"

namespace tern::tool::replay {

struct Entry {
    Kind kind;
    Value value;
    std::vector<int> operands;
};

class Reader {
public:
    // Throws, and names the file, unless all of it is sound and it was written by this rank of a job of this size.
    Reader(std::string_view directory, Part part);

    // A run of repeats comes one at a time.
    std::optional<Entry> next();
    void skip_repeats() { repeats_left_ = 0; }

private:
    std::span<const Word> rest_;
    Value repeats_left_ = 0;
};

}  // namespace tern::tool::replay
