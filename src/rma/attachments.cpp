#include "rma/attachments.hpp"

#include "base/error.hpp"

namespace tern {

void Attachments::attach(Aint begin, Aint size) {
    Aint end = 0;
    if (size < 0 || __builtin_add_overflow(begin, size, &end)) fail(ErrorClass::size, "the size {} is invalid", size);
    if (size == 0) {
        empty_.insert(begin);
        return;
    }
    if (begin == 0) fail(ErrorClass::base, "the base is null, but the size is {}", size);
    if (const auto last = ends_.lower_bound(end - 1); last != ends_.end() && last->second > begin) {
        fail(ErrorClass::rma_attach, "the {} bytes at {:#x} overlap the {} bytes that are attached at {:#x}", size,
             begin, last->second - last->first, last->first);
    }
    ends_.emplace(begin, end);
}

void Attachments::detach(Aint begin) {
    if (const auto empty = empty_.find(begin); empty != empty_.end()) {
        empty_.erase(empty);
    } else if (ends_.erase(begin) == 0) {
        fail(ErrorClass::base, "no memory is attached at {:#x}", begin);
    }
}

Aint Attachments::end_of_region(Aint address) const {
    const auto region = ends_.lower_bound(address);
    return region == ends_.end() ? address : std::max(address, region->second);
}

}  // namespace tern
