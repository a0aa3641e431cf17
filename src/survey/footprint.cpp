#include "survey/footprint.hpp"

#include <algorithm>

#include "survey/procfs.hpp"

namespace tern::survey {

void Footprint::Scope::begin() {
    for (const Mapping& mapping : read_mappings("/proc/self/maps"))
        before_.push_back({mapping.begin, mapping.begin + mapping.size});
}

// Neighbouring mappings merge, so the new parts are the gaps that the old ones leave in them.
void Footprint::Scope::end() {
    const std::lock_guard lock(footprint_->mutex_);
    std::vector<AddressRange>& found = footprint_->ranges_;
    before_.insert(before_.end(), found.begin(), found.end());
    std::sort(before_.begin(), before_.end(), [](auto& left, auto& right) { return left.begin < right.begin; });
    for (const Mapping& mapping : read_mappings("/proc/self/maps")) {
        std::uintptr_t from = mapping.begin;
        const std::uintptr_t to = mapping.begin + mapping.size;
        for (const AddressRange& old : before_) {
            if (old.end <= from || old.begin >= to) continue;
            if (old.begin > from) found.push_back({from, old.begin});
            from = old.end;
        }
        if (from < to) found.push_back({from, to});
    }
}

std::vector<AddressRange> Footprint::ranges() {
    const std::lock_guard lock(mutex_);
    return ranges_;
}

}  // namespace tern::survey
