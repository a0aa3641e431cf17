#include "gpu/strided.hpp"

#include <vector>

namespace tern::gpu {
namespace {

constexpr std::size_t longest_list = 65536;
// A layout that needs more strided copies than this is irregular, and its short ones join the list.
constexpr int most_short_strided_copies = 32;
constexpr Count least_runs_of_long_copy = 1024;

// A loop around a run, with its strides in the region and in the packed stream.
struct Level {
    Count count;
    Aint stride;
    Aint packed_stride;
};
using Levels = std::vector<Level>;  // from the outermost in

class Copier {
public:
    Copier(bool packs, driver::Stream stream) : packs_(packs), stream_(stream) {}

    void copy(const Region& region, Count offset, Count bytes, std::byte* packed) {
        walk_loop(*region.layout, region.address, offset, bytes, packed);
        start_list();
    }

private:
    void walk_loop(const Loop& loop, std::byte* base, Count position, Count bytes, std::byte* packed) {
        base = displace(base, loop.offset);
        if (!loop.body && loop.stride == loop.size) return add(base + position, packed, bytes, levels_);
        const auto part = [&](Count index, Count from, Count size) {
            walk_body(loop, displace(base, index * loop.stride), from, size, packed);
            packed += size;
        };
        split_range(loop.size, position, bytes, part, [&](Count first, Count count) {
            if (count == 1) return part(first, 0, loop.size);
            levels_.push_back({count, loop.stride, loop.size});
            part(first, 0, loop.size);
            levels_.pop_back();
            packed += (count - 1) * loop.size;
        });
    }

    // Within one repetition.
    void walk_body(const Loop& loop, std::byte* base, Count position, Count bytes, std::byte* packed) {
        if (!loop.body) return add(base + position, packed, bytes, levels_);
        const Body& body = *loop.body;
        const bool has_blocks = body.block_size > 0;
        std::size_t index = has_blocks ? position / body.block_size : body.loop_at(position);
        position -= has_blocks ? index * body.block_size : body.starts[index];
        for (; bytes > 0; ++index, position = 0) {
            const Count size = std::min(bytes, (has_blocks ? body.block_size : body.loops[index].bytes()) - position);
            if (has_blocks) {
                add(displace(base, body.blocks[index] + position), packed, size, levels_);
            } else {
                walk_loop(body.loops[index], base, position, size, packed);
            }
            packed += size;
            bytes -= size;
        }
    }

    // What the driver cannot take at once is cut along a level that it cannot take at all, or else the shortest.
    void add(std::byte* address, std::byte* packed, Count width, const Levels& levels) {
        if (levels.empty()) return add_to_list(address, packed, width);
        if (try_start_strided(address, packed, width, levels)) return;
        Levels rest = levels;
        const auto cut = std::ranges::min_element(
            rest, {}, [&](const Level& level) { return level.stride < width ? 0 : level.count; });
        const Level level = *cut;
        rest.erase(cut);
        for (Count i = 0; i < level.count; ++i)
            add(displace(address, i * level.stride), packed + i * level.packed_stride, width, rest);
    }

    bool try_start_strided(std::byte* address, std::byte* packed, Count width, const Levels& levels) {
        const Level& row = levels.back();
        const Level plane = levels.size() == 2 ? levels[0] : Level{1, 0, 0};
        const auto is_pitched = [&](const driver::Pitched& side) {
            return side.row_pitch >= width && (plane.count == 1 || (side.plane_pitch % side.row_pitch == 0 &&
                                                                    side.plane_pitch / side.row_pitch >= row.count));
        };
        driver::Pitched from{address, row.stride, plane.stride}, to{packed, row.packed_stride, plane.packed_stride};
        if (levels.size() > 2 || !is_pitched(from) || !is_pitched(to)) return false;
        if (row.count * plane.count < least_runs_of_long_copy && driver::copies_lists_at_once() &&
            ++short_strided_copies_ > most_short_strided_copies)
            return false;
        if (!packs_) std::swap(from, to);
        return driver::try_start_copy(to, from, {width, row.count, plane.count}, stream_);
    }

    void add_to_list(std::byte* address, std::byte* packed, std::size_t size) {
        if (!sizes_.empty() && addresses_.back() + sizes_.back() == address && packed_.back() + sizes_.back() == packed)
            return void(sizes_.back() += size);
        if (sizes_.size() == longest_list) start_list();
        addresses_.push_back(address);
        packed_.push_back(packed);
        sizes_.push_back(size);
    }

    void start_list() {
        driver::start_copy({packs_ ? packed_ : addresses_, packs_ ? addresses_ : packed_, sizes_}, stream_);
        addresses_.clear();
        packed_.clear();
        sizes_.clear();
    }

    bool packs_;
    driver::Stream stream_;
    Levels levels_;
    Count short_strided_copies_ = 0;
    std::vector<std::byte*> addresses_;
    std::vector<std::byte*> packed_;
    std::vector<std::size_t> sizes_;
};

}  // namespace

std::byte* contiguous_data(const Region& region, Count offset, Count bytes) {
    const Loop& loop = *region.layout;
    if (loop.body || (loop.stride != loop.size && offset + bytes > loop.size)) return nullptr;
    return displace(region.address, loop.offset + offset);
}

void start_packing(const Region& from, Count offset, Count bytes, std::byte* packed, driver::Stream stream) {
    Copier(true, stream).copy(from, offset, bytes, packed);
}

void start_unpacking(const Region& to, Count offset, Count bytes, std::byte* packed, driver::Stream stream) {
    Copier(false, stream).copy(to, offset, bytes, packed);
}

}  // namespace tern::gpu
