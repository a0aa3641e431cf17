// Walks the packed stream of a committed datatype as runs of contiguous bytes, through as many items as it is asked
// for. It needs no lock, and the type must outlive it.
#pragma once

#include "datatype/datatype.hpp"

namespace tern {

class Cursor {
public:
    // The type must have data.
    explicit Cursor(const Datatype& type, Count position = 0) : tiling_(&type.tiling()) { seek(position); }

    // In O(depth + log blocks).
    void seek(Count position);

    // Where the next byte lies, from the address of the buffer.
    Aint displacement() const { return rest_.offset; }

    // The longest run that starts here, up to `limit` bytes. Moves past it.
    Run next(Count limit);

private:
    struct Frame {
        const Loop* loop;
        Aint origin;        // of the current repetition
        Count repetitions;  // after the current one
        std::size_t index;  // within the body
    };

    void descend(const Loop* loop, Aint base, Count position);
    void step();

    const Loop* tiling_;
    std::vector<Frame> frames_;
    Run rest_;  // of the current run; never empty
};

}  // namespace tern
