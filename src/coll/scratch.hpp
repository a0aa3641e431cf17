// Temporary memory for items of a datatype. A little of it needs no allocation.
#pragma once

#include <algorithm>
#include <memory>

#include "datatype/buffer.hpp"

namespace tern::coll {

// Algorithms cut longer data into segments, so that no scratch memory grows with the message.
inline constexpr Count longest_segment = 512_KiB;

class Scratch {
public:
    // Room for `copies` buffers, each laid out as `count` items of the type would be in a program's memory.
    Scratch(Count count, Datatype& type, int copies = 1) : count_(count), type_(&type) {
        const Run footprint =
            type.contiguous_for(count) ? Run{type.true_lower_bound(), count * type.size()} : type.footprint(count);
        // A type's displacements are aligned relative to the buffer's address, so that is what must be aligned.
        const Aint start = footprint.offset & -alignment;
        stride_ = round_up(footprint.end() - start, alignment);
        std::byte* memory = small_;
        if (stride_ * copies > Count{sizeof small_}) {
            large_.reset(new std::byte[stride_ * copies]);
            memory = large_.get();
        }
        address_ = displace(memory, -start);
    }
    explicit Scratch(Count bytes, int copies = 1) : Scratch(bytes, predefined(Predefined::byte), copies) {}
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;

    Buffer operator[](Count copy) const { return {displace(address_, copy * stride_), count_, type_}; }

private:
    static constexpr Aint alignment = alignof(std::max_align_t);

    Count count_;
    Datatype* type_;
    Count stride_;
    std::byte* address_;
    std::unique_ptr<std::byte[]> large_;
    alignas(alignment) std::byte small_[256];
};

// Cuts items into segments of about `bytes` each. There is always one, even of nothing, so that ranks which disagree
// about a count of zero still meet.
class Segments {
public:
    Segments(Count items, const Datatype& type, Count bytes = longest_segment)
        : items_(items),
          each_(items * type.size() <= bytes ? items : std::max(bytes / type.size(), Count{1})),
          count_(each_ == items ? 1 : (items - 1) / each_ + 1) {}

    Count count() const { return count_; }
    Count items_each() const { return each_; }
    Count start(Count segment) const { return segment * each_; }
    Count items(Count segment) const { return std::min(each_, items_ - start(segment)); }

    // That part of a buffer, which is empty if the buffer ends before it.
    Buffer of(const Buffer& whole, Count segment) const {
        return whole.items(start(segment), std::clamp(whole.count - start(segment), Count{0}, each_));
    }

private:
    Count items_;
    Count each_;
    Count count_;
};

}  // namespace tern::coll
