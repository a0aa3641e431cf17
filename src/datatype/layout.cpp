#include "datatype/layout.hpp"

#include <algorithm>
#include <numeric>

namespace tern {
namespace {

// A loop of at most this many runs is written out, so that they can merge with their neighbours.
constexpr Count unrolled_runs_limit = 8;
// Up to this many runs are copied column by column, when an array of them is packed.
constexpr std::size_t few_runs_limit = 16;
// Runs are cut into equal blocks if that gives no more than this many a run: cheaper than one mispredicted branch.
constexpr Count blocks_per_run_limit = 8;

bool unrolls(const Loop& loop) {
    if (loop.count > unrolled_runs_limit) return false;
    return !loop.body || (loop.body->few_runs && loop.count * std::ssize(loop.body->loops) <= unrolled_runs_limit);
}

bool all_runs(const std::vector<Loop>& loops) {
    return std::all_of(loops.begin(), loops.end(), [](const Loop& loop) { return loop.is_run(); });
}

// Whether all are one loop at evenly spaced offsets.
bool is_regular(const std::vector<Loop>& loops) {
    const Loop& first = loops[0];
    const Aint step = loops[1].offset - first.offset;
    return std::equal(loops.begin(), loops.end() - 1, loops.begin() + 1, [&](const Loop& before, const Loop& loop) {
        return loop.offset - before.offset == step && loop.size == first.size && loop.count == first.count &&
               loop.stride == first.stride && loop.body.get() == first.body.get();
    });
}

// Zero if the runs are better left as they are.
Count common_block_size(const std::vector<Loop>& runs, Count bytes) {
    Count size = runs[0].size;
    for (const Loop& run : runs) {
        if (run.size % size != 0) size = std::gcd(size, run.size);
    }
    return bytes / size <= blocks_per_run_limit * std::ssize(runs) ? size : 0;
}

// One repetition of a new body.
Loop enclose(std::vector<Loop> loops) {
    const Aint origin = loops[0].offset;
    Count bytes = 0;
    for (Loop& loop : loops) {
        loop.offset -= origin;
        bytes += loop.bytes();
    }

    const Ref<Body> body = make<Body>();
    const bool plain = all_runs(loops);
    body->few_runs = plain && loops.size() <= few_runs_limit;
    if (plain && !body->few_runs) body->block_size = common_block_size(loops, bytes);

    if (body->block_size > 0) {
        body->blocks.reserve(bytes / body->block_size);
        for (const Loop& run : loops) {
            for (Count at = 0; at < run.size; at += body->block_size) body->blocks.push_back(run.offset + at);
        }
    } else {
        body->starts.reserve(loops.size());
        Count start = 0;
        for (const Loop& loop : loops) body->starts.push_back(std::exchange(start, start + loop.bytes()));
        body->loops = std::move(loops);
        body->loops.shrink_to_fit();
    }
    return {origin, 1, 0, bytes, body};
}

Loop enclose(const Loop& loop) {
    if (loop.body || !unrolls(loop)) return enclose(std::vector{loop});
    std::vector<Loop> runs;
    for (Count i = 0; i < loop.count; ++i) runs.push_back(Loop::of_run({loop.offset + i * loop.stride, loop.size}));
    return enclose(std::move(runs));
}

}  // namespace

std::size_t Body::loop_at(Count position) const {
    return position == 0 ? 0 : std::upper_bound(starts.begin(), starts.end(), position) - starts.begin() - 1;
}

Loop tile(const Loop& item, Aint extent) {
    Aint reach;
    if (item.count > 1 && !__builtin_mul_overflow(item.count, item.stride, &reach) && reach == extent) return item;
    Loop tiling = item.count > 1 ? enclose(item) : item;
    tiling.stride = extent;
    return tiling;
}

Loop repeat(const Loop& loop, Count count, Aint stride) {
    if (count == 0 || loop.count == 0) return {};
    if (count == 1) return loop;
    Loop repeated = tile(loop, stride);
    repeated.count *= count;
    if (!repeated.body && repeated.stride == repeated.size) return Loop::of_run({repeated.offset, repeated.bytes()});
    return repeated;
}

void LoopSequence::append(const Loop& loop, Aint shift) {
    if (!unrolls(loop)) {
        loops_.emplace_back(loop).offset += shift;
        return;
    }
    for (Count i = 0; i < loop.count; ++i) {
        const Aint origin = loop.offset + shift + i * loop.stride;
        if (!loop.body) {
            append_run({origin, loop.size});
            continue;
        }
        for (const Loop& run : loop.body->loops) append_run({origin + run.offset, run.size});
    }
}

void LoopSequence::append_part(const Loop& loop, Aint shift, Count position, Count bytes) {
    const auto origin = [&](Count repetition) { return shift + loop.offset + repetition * loop.stride; };
    const auto part = [&](Count repetition, Count from, Count size) {
        if (loop.body) return append_part(*loop.body, origin(repetition), from, size);
        append_run({origin(repetition) + from, size});
    };
    split_range(loop.size, position, bytes, part, [&](Count first, Count count) {
        append(repeat({0, 1, loop.size, loop.size, loop.body}, count, loop.stride), origin(first));
    });
}

void LoopSequence::append_part(const Body& body, Aint origin, Count position, Count bytes) {
    const bool blocks = body.block_size > 0;
    std::size_t index = blocks ? position / body.block_size : body.loop_at(position);
    position -= blocks ? index * body.block_size : body.starts[index];
    for (; bytes > 0; ++index, position = 0) {
        const Count size = std::min(bytes, (blocks ? body.block_size : body.loops[index].bytes()) - position);
        if (blocks) {
            append_run({origin + body.blocks[index] + position, size});
        } else {
            append_part(body.loops[index], origin, position, size);
        }
        bytes -= size;
    }
}

void LoopSequence::append_run(Run run) {
    Loop* last = loops_.empty() ? nullptr : &loops_.back();
    if (last && last->is_run() && last->offset + last->size == run.offset) {
        *last = Loop::of_run({last->offset, last->size + run.size});
    } else {
        loops_.push_back(Loop::of_run(run));
    }
}

Loop LoopSequence::finish() {
    if (loops_.empty()) return {};
    if (loops_.size() == 1) return loops_[0];
    if (is_regular(loops_)) return repeat(loops_[0], std::ssize(loops_), loops_[1].offset - loops_[0].offset);
    return enclose(std::move(loops_));
}

}  // namespace tern
