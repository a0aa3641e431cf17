#include "transport/shared_segment.hpp"

#include <sys/mman.h>

#include <deque>
#include <unordered_map>

#include "base/sharded_lock.hpp"

namespace tern::transport {
namespace {

using Name = SharedSegment::Name;

// Segments are reserved and mapped in blocks, which keeps the mappings few. A block's place is a multiple of its size.
constexpr Count segment_block_size = 4 * SharedSegment::size;
// These hold at most 4 MiB, and serve some ten calls at a time with no page faults.
constexpr std::size_t kept_segments = 32;
// Many ranks with many calls under way could pass the 65,530 mappings that Linux allows a process by default.
constexpr std::size_t most_mapped_blocks = 2048;

// A segment's count is zero if it has no memory. Otherwise it has a hold for that memory, one for its owner unless
// that has given it up, and one for each user. Whoever leaves only the first gives the memory back.
constexpr int memory_hold = 1;
constexpr int holds_of_unused = 2;

using MappedBlocks = std::unordered_map<Place, std::byte*>;

}  // namespace

struct SegmentPool {
    std::vector<Name> kept;
    std::deque<Name> surplus;   // of this burst, the least recently taken first
    std::deque<Name> given_up;  // likewise
    Place next_place = 0;       // in the last block, unless it is a multiple of the block size
    MappedBlocks mapped[2];     // the second for surplus
    int uses = 0;
};

namespace {

constinit SegmentPool* segment_pools[shard_count]{};

void unmap_all(MappedBlocks& blocks) {
    if (blocks.empty()) return;
    for (const auto& [place, address] : blocks) munmap(address, segment_block_size);
    blocks = MappedBlocks();
}

Place reserve_segment(SegmentPool& pool) {
    Place& next = pool.next_place;
    if (next % segment_block_size == 0) next = extend_node_memory(segment_block_size);
    return std::exchange(next, next + SharedSegment::size);
}

}  // namespace

SharedSegment::Use::Use(int shard)
    : pool_(*(segment_pools[shard] ? segment_pools[shard] : segment_pools[shard] = new SegmentPool)) {
    ++pool_.uses;
}

SharedSegment::Use::~Use() {
    if (--pool_.uses > 0) return;
    for (; !pool_.surplus.empty(); pool_.surplus.pop_front()) {
        pool_.given_up.push_back(pool_.surplus.front());
        let_go(pool_.surplus.front());
    }
    unmap_all(pool_.mapped[1]);
}

// Takes constant time, at the price of overlooking some.
Name SharedSegment::Use::find_unused() const {
    // This pairs with let_go(), so that all users have finished.
    const auto holds_of = [this](Name name) { return at(name).holds_.load(std::memory_order_acquire); };
    for (const Name name : pool_.kept)
        if (holds_of(name) == holds_of_unused) return name;
    if (!pool_.surplus.empty()) {
        pool_.surplus.push_back(pool_.surplus.front());
        pool_.surplus.pop_front();
        if (holds_of(pool_.surplus.back()) == holds_of_unused) return pool_.surplus.back();
    }
    const bool reuses = !pool_.given_up.empty() && holds_of(pool_.given_up.front()) == 0;
    const Name name =
        reuses ? pool_.given_up.front() : Name{reserve_segment(pool_), pool_.kept.size() >= kept_segments};
    commit_node_memory(name.place, size);
    at(name);  // mapping may fail too
    if (!pool_.given_up.empty()) {
        if (!reuses) pool_.given_up.push_back(pool_.given_up.front());
        pool_.given_up.pop_front();
    }
    return name.surplus ? pool_.surplus.emplace_back(name) : pool_.kept.emplace_back(name);
}

Name SharedSegment::Use::take(int users) const {
    const Name name = find_unused();
    at(name).holds_.store(holds_of_unused + users, std::memory_order_relaxed);  // the message that names it orders this
    return name;
}

std::byte* SharedSegment::Use::data(Name name) const { return at(name).data_; }

// Each release pairs with find_unused(), and with the acquire of the last to let go.
void SharedSegment::Use::let_go(Name name) const {
    std::atomic<int>& holds = at(name).holds_;
    if (holds.fetch_sub(1, std::memory_order_acq_rel) - 1 != memory_hold) return;
    discard_node_memory(name.place, capacity);
    holds.store(0, std::memory_order_release);
}

SharedSegment& SharedSegment::Use::at(Name name) const {
    MappedBlocks& blocks = pool_.mapped[name.surplus != 0];
    const Count offset = name.place % segment_block_size;
    auto block = blocks.find(name.place - offset);
    if (block == blocks.end()) {
        if (blocks.size() == most_mapped_blocks) unmap_all(blocks);
        block =
            blocks.emplace(name.place - offset, map_node_memory(name.place - offset, segment_block_size).data()).first;
    }
    return *reinterpret_cast<SharedSegment*>(block->second + offset);
}

void SharedSegment::give_up_those_in_use() {
    for (int shard = 0; shard < shard_count; ++shard) {
        if (!segment_pools[shard]) continue;
        const Use use(shard);
        std::erase_if(use.pool_.kept, [&](Name name) {
            if (use.at(name).holds_.load(std::memory_order_relaxed) == holds_of_unused) return false;
            use.pool_.given_up.push_back(name);
            use.let_go(name);
            return true;
        });
    }
}

std::vector<std::span<std::byte>> SharedSegment::all_own() {
    std::vector<std::span<std::byte>> all;
    for (int shard = 0; shard < shard_count; ++shard) {
        if (!segment_pools[shard]) continue;
        const Use use(shard);
        for (const Name name : segment_pools[shard]->kept) all.emplace_back(use.data(name), size);
        for (const Name name : segment_pools[shard]->surplus) all.emplace_back(use.data(name), size);
    }
    return all;
}

}  // namespace tern::transport
