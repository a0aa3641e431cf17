#include "datatype/cursor.hpp"

#include <algorithm>

namespace tern {
namespace {

constexpr Count endless = std::numeric_limits<Count>::max();

// The cursor stands one run ahead of what was asked for, and that run may lie beyond what 64 bits can address.
Aint wrapping_sum(Aint left, Aint right) {
    return static_cast<Aint>(static_cast<std::uint64_t>(left) + static_cast<std::uint64_t>(right));
}

}  // namespace

void Cursor::seek(Count position) {
    frames_.clear();
    if (!tiling_->body && tiling_->stride == tiling_->size) {
        rest_ = {tiling_->offset + position, endless};
    } else {
        descend(tiling_, 0, position);
    }
}

void Cursor::descend(const Loop* loop, Aint base, Count position) {
    for (;;) {
        const Count repetition = position < loop->size ? 0 : position / loop->size;
        position -= repetition * loop->size;
        base = wrapping_sum(base, loop->offset + repetition * loop->stride);
        const Count repetitions = frames_.empty() ? endless : loop->count - repetition - 1;
        Frame& frame = frames_.emplace_back(Frame{loop, base, repetitions, 0});

        const Body* body = loop->body.get();
        if (!body) {
            rest_ = {wrapping_sum(base, position), loop->size - position};
            return;
        }
        if (body->block_size > 0) {
            frame.index = position / body->block_size;
            position %= body->block_size;
            rest_ = {wrapping_sum(base, body->blocks[frame.index] + position), body->block_size - position};
            return;
        }
        frame.index = body->loop_at(position);
        position -= body->starts[frame.index];
        loop = &body->loops[frame.index];
    }
}

void Cursor::step() {
    for (;; frames_.pop_back()) {
        Frame& frame = frames_.back();
        const Body* body = frame.loop->body.get();
        if (!body || ++frame.index == body->blocks.size() + body->loops.size()) {
            if (frame.repetitions-- == 0) continue;
            frame.origin = wrapping_sum(frame.origin, frame.loop->stride);
            frame.index = 0;
        }
        if (!body) {
            rest_ = {frame.origin, frame.loop->size};
        } else if (body->block_size > 0) {
            rest_ = {wrapping_sum(frame.origin, body->blocks[frame.index]), body->block_size};
        } else {
            descend(&body->loops[frame.index], frame.origin, 0);
        }
        return;
    }
}

Run Cursor::next(Count limit) {
    Run run{rest_.offset, 0};
    while (run.size < limit && rest_.offset == run.end()) {
        const Count size = std::min(rest_.size, limit - run.size);
        run.size += size;
        rest_ = {rest_.offset + size, rest_.size - size};
        if (rest_.size == 0) step();
    }
    return run;
}

}  // namespace tern
