// Where a datatype's bytes lie, as nested loops that know nothing of element types.
//
// Loops are kept normal: none is empty inside a body, runs that touch are one run, and regular lists are strides.
// Bodies are immutable and shared, so memory follows the description of a type and never its size.
// A body's first byte is at offset 0, so every offset here lies within the type's true bounds.
// Callers have checked that sizes and displacements do not overflow.
#pragma once

#include <algorithm>
#include <vector>

#include "base/object.hpp"
#include "base/types.hpp"

namespace tern {

// Contiguous bytes.
struct Run {
    Aint offset = 0;
    Count size = 0;

    Aint end() const { return offset + size; }
};

struct Body;

// `count` repetitions, `stride` bytes apart, of a body or else of one run.
struct Loop {
    Aint offset = 0;
    Count count = 0;
    Aint stride = 0;
    Count size = 0;  // the data in one repetition
    Ref<Body> body;

    static Loop of_run(Run run) { return run.size > 0 ? Loop{run.offset, 1, run.size, run.size} : Loop{}; }

    Count bytes() const { return count * size; }
    bool is_run() const { return !body && count <= 1; }
};

// Either blocks of one size at listed offsets, or a sequence of loops.
struct Body final : Object {
    Count block_size = 0;
    std::vector<Aint> blocks;

    std::vector<Loop> loops;
    std::vector<Count> starts;  // the data before each loop
    bool few_runs = false;      // the loops are a handful of plain runs, as in most C structs

    // The loop that holds a byte of the data.
    std::size_t loop_at(Count position) const;
};

Loop repeat(const Loop& loop, Count count, Aint stride);

// The loop that, if its count is ignored, goes on through items that are `extent` bytes apart.
Loop tile(const Loop& item, Aint extent);

// Joins loops end to end.
class LoopSequence {
public:
    void append(const Loop& loop, Aint shift);
    // Only `bytes` of the loop's data, from `position` on. The loop's count plays no part.
    void append_part(const Loop& loop, Aint shift, Count position, Count bytes);
    Loop finish();

private:
    void append_run(Run run);
    void append_part(const Body& body, Aint origin, Count position, Count bytes);

    std::vector<Loop> loops_;
};

// Cuts a range of data that comes in units into a part of a unit, whole units, and another part:
// calls part(index, offset in the unit, bytes) and whole(first, count).
template <class Part, class Whole>
void split_range(Count unit, Count position, Count bytes, Part part, Whole whole) {
    Count index = position < unit ? 0 : position / unit;
    if (const Count inside = position - index * unit; inside > 0) {
        const Count size = std::min(bytes, unit - inside);
        part(index++, inside, size);
        bytes -= size;
    }
    const Count count = bytes / unit;
    if (count > 0) whole(index, count);
    if (bytes > count * unit) part(index + count, 0, bytes - count * unit);
}

}  // namespace tern
