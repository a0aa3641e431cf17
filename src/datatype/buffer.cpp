#include "datatype/buffer.hpp"

#include <algorithm>
#include <cstring>

#include "base/copy.hpp"
#include "base/error.hpp"
#include "datatype/block_copy.hpp"

namespace tern {
namespace {

// Data that is passed over more than once goes in pieces that stay in the first-level cache.
constexpr Count cached_piece_bytes = 4_KiB;

// Walks loops, and moves their data to or from a packed stream.
template <bool Packing>
class StreamMover {
public:
    using Stream = std::conditional_t<Packing, std::byte*, const std::byte*>;

    explicit StreamMover(Stream stream) : stream_(stream) {}

    // Moves `bytes` of the loop's data from `position` on. The loop's count plays no part.
    void move_loop(const Loop& loop, std::byte* base, Count position, Count bytes) {
        base = displace(base, loop.offset);
        if (!loop.body && loop.stride == loop.size) return move_run(base + position, bytes);
        split_range(
            loop.size, position, bytes,
            [&](Count index, Count from, Count size) { move_part(loop, base + index * loop.stride, from, size); },
            [&](Count first, Count count) { move_repetitions(loop, base + first * loop.stride, count); });
    }

private:
    void move_run(std::byte* address, Count bytes) {
        if constexpr (Packing) {
            copy_bytes(stream_, address, bytes);
        } else {
            copy_bytes(address, stream_, bytes);
        }
        stream_ += bytes;
    }

    static void move_strided(std::byte* address, Aint stride, Stream stream, Aint step, Count count, Count size) {
        if constexpr (Packing) {
            copy_strided(stream, step, address, stride, count, size);
        } else {
            copy_strided(address, stride, stream, step, count, size);
        }
    }

    void move_repetitions(const Loop& loop, std::byte* base, Count count) {
        if (!loop.body) {
            move_strided(base, loop.stride, stream_, loop.size, count, loop.size);
            stream_ += count * loop.size;
        } else if (loop.body->few_runs) {
            move_columns(loop, base, count);
        } else {
            for (Count i = 0; i < count; ++i) move_part(loop, base + i * loop.stride, 0, loop.size);
        }
    }

    // In an array of structs each member is a strided column.
    void move_columns(const Loop& loop, std::byte* base, Count count) {
        const Count most_rows = std::max<Count>(cached_piece_bytes / loop.size, 1);
        for (Count row = 0; row < count; row += most_rows) {
            const Count rows = std::min(most_rows, count - row);
            Stream column = stream_;
            for (const Loop& run : loop.body->loops) {
                move_strided(base + row * loop.stride + run.offset, loop.stride, column, loop.size, rows, run.size);
                column += run.size;
            }
            stream_ += rows * loop.size;
        }
    }

    // Within one repetition.
    void move_part(const Loop& loop, std::byte* base, Count position, Count bytes) {
        if (!loop.body) return move_run(base + position, bytes);
        const Body& body = *loop.body;
        if (body.block_size > 0) return move_blocks(body, base, position, bytes);
        std::size_t index = body.loop_at(position);
        for (position -= body.starts[index]; bytes > 0; ++index, position = 0) {
            const Loop& inner = body.loops[index];
            const Count size = std::min(bytes, inner.bytes() - position);
            if (inner.is_run()) {
                move_run(base + inner.offset + position, size);
            } else {
                move_loop(inner, base, position, size);
            }
            bytes -= size;
        }
    }

    void move_blocks(const Body& body, std::byte* base, Count position, Count bytes) {
        split_range(
            body.block_size, position, bytes,
            [&](Count index, Count from, Count size) { move_run(base + body.blocks[index] + from, size); },
            [&](Count first, Count count) {
                const auto offsets = std::span(body.blocks).subspan(first, count);
                if constexpr (Packing) {
                    gather_blocks(stream_, base, offsets, body.block_size);
                } else {
                    scatter_blocks(stream_, base, offsets, body.block_size);
                }
                stream_ += count * body.block_size;
            });
    }

    Stream stream_;
};

Count size_of_first_block(const Loop& loop) {
    if (!loop.body) return loop.size;
    return loop.body->block_size > 0 ? loop.body->block_size : size_of_first_block(loop.body->loops[0]);
}

}  // namespace

void reject_buffer(Count count, const Datatype& type) {
    if (count < 0) fail(ErrorClass::count, "the count {} is negative", count);
    if (!type.committed()) fail(ErrorClass::type, "{} is not committed; call MPI_Type_commit", type.description());
    if (!type.usable_for(count)) {
        fail(ErrorClass::count, "{} items of {} span more bytes than fit in 64 bits", count, type.description());
    }
    fail(ErrorClass::buffer, "the buffer is null, but should hold {} items of {}", count, type.description());
}

void Buffer::pack(Count offset, std::span<std::byte> to) const {
    if (!to.empty()) StreamMover<true>(to.data()).move_loop(type->tiling(), address, offset, std::ssize(to));
}

void Buffer::unpack(Count offset, std::span<const std::byte> from) const {
    if (!from.empty()) StreamMover<false>(from.data()).move_loop(type->tiling(), address, offset, std::ssize(from));
}

Count Buffer::first_block_size() const { return size_of_first_block(type->tiling()); }

void copy(const Buffer& from, const Buffer& to) { copy(from, 0, to, 0, std::min(from.bytes(), to.bytes())); }

void copy(const Buffer& from, Count from_offset, const Buffer& to, Count to_offset, Count bytes) {
    if (bytes == 0) return;
    if (to.contiguous()) {
        if (from.contiguous()) {
            std::memmove(to.data() + to_offset, from.data() + from_offset, bytes);
        } else {
            from.pack(from_offset, std::span(to.data() + to_offset, bytes));
        }
    } else if (from.contiguous()) {
        to.unpack(to_offset, std::span(from.data() + from_offset, bytes));
    } else {
        alignas(cache_line) std::byte stage[cached_piece_bytes];
        for (Count done = 0; done < bytes; done += cached_piece_bytes) {
            const std::span<std::byte> piece(stage, std::min(cached_piece_bytes, bytes - done));
            from.pack(from_offset + done, piece);
            to.unpack(to_offset + done, piece);
        }
    }
}

}  // namespace tern
