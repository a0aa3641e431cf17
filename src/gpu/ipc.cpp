#include "gpu/ipc.hpp"

#include <algorithm>

#include "gpu/workspace.hpp"

namespace tern::gpu {
namespace {

constexpr std::size_t most_mappings = 128;
constexpr std::size_t most_shared_allocations = 256;

// The allocations that other processes may have mapped in this epoch.
class SharedAllocations {
public:
    bool try_describe(const driver::Allocation& allocation, SharedRegion& region) {
        const std::lock_guard lock(mutex_);
        auto known = std::ranges::find(entries_, allocation.id, [](const Entry& entry) { return entry.allocation.id; });
        if (known == entries_.end()) {
            const auto handle = driver::share(allocation);
            if (!handle) return false;
            forget_freed();
            known = entries_.insert(entries_.end(), {allocation, *handle});
        }
        region.handle = known->handle;
        region.allocation = allocation.id;
        region.epoch = epoch_;
        return true;
    }

private:
    struct Entry {
        driver::Allocation allocation;
        driver::SharedHandle handle;
    };

    void forget_freed() {
        const std::size_t before = entries_.size();
        std::erase_if(entries_, [](const Entry& entry) {
            const auto now = driver::shareable_allocation_at(entry.allocation.base, 0);
            return !now || now->id != entry.allocation.id;
        });
        if (entries_.size() == most_shared_allocations) entries_.clear();
        if (entries_.size() < before) ++epoch_;
    }

    std::mutex mutex_;
    std::vector<Entry> entries_;
    std::uint64_t epoch_ = 0;
};

bool try_describe_layout(const Region& region, SharedRegion& shared) {
    const Loop* loop = region.layout;
    Count count = region.bytes / loop->size;
    for (SharedRegion::Repetition& repetition : shared.repetitions) {
        repetition = {count, loop->stride};
        shared.first = {shared.first.offset + loop->offset, loop->size};
        if (!loop->body) return true;
        if (loop->body->loops.size() != 1) return false;
        loop = loop->body->loops.data();
        count = loop->count;
    }
    return false;
}

}  // namespace

std::optional<SharedRegion> share(const Buffer& buffer, const Region& region) {
    static auto& allocations = *new SharedAllocations;
    SharedRegion shared{};
    if (!try_describe_layout(region, shared)) return {};
    const driver::UsingContext current(region.context);
    const Run footprint = buffer.type->footprint(buffer.count);
    const auto allocation = driver::shareable_allocation_at(displace(buffer.address, footprint.offset), footprint.size);
    if (!allocation || !allocations.try_describe(*allocation, shared)) return {};
    shared.first.offset += reinterpret_cast<Aint>(buffer.address) - reinterpret_cast<Aint>(allocation->base);
    return shared;
}

bool try_copy(ProcessId owner, const SharedRegion& from, const Region& to, Count bytes) {
    const driver::UsingContext current(to.context);
    Mappings& mappings = Workspace::of(to.context).mappings;
    const std::lock_guard lock(mappings.mutex);
    std::byte* base = mappings.find_or_map(owner, from);
    if (!base) return false;
    Loop layout = Loop::of_run(from.first);
    for (auto each = std::rbegin(from.repetitions); each != std::rend(from.repetitions); ++each)
        layout = repeat(layout, each->count, each->stride);
    copy({to.context, base, &layout, bytes}, 0, to, 0, bytes);
    return true;
}

std::byte* Mappings::find_or_map(ProcessId owner, const SharedRegion& region) {
    const auto known = std::ranges::find_if(
        open_, [&](const Mapping& each) { return each.owner == owner && each.allocation == region.allocation; });
    Mapping mapping{owner, region.allocation, region.epoch, nullptr};
    if (known != open_.end()) {
        mapping.base = known->base;
        open_.erase(known);
    }
    close_before(owner, region.epoch);
    if (open_.size() == most_mappings) {
        driver::unmap(open_.front().base);
        open_.erase(open_.begin());
    }
    if (!mapping.base) mapping.base = driver::map(region.handle);
    if (mapping.base) open_.push_back(mapping);
    return mapping.base;
}

void Mappings::close_before(ProcessId owner, std::uint64_t epoch) {
    std::erase_if(open_, [&](const Mapping& each) {
        const bool is_stale = each.owner == owner && each.epoch < epoch;
        if (is_stale) driver::unmap(each.base);
        return is_stale;
    });
}

}  // namespace tern::gpu
