// The bytes of a file that a process sees: its filetype, repeated without end from a displacement on.
// A position counts those bytes alone; an offset counts all of the file's. A view never changes.
#pragma once

#include "datatype/cursor.hpp"
#include "io/representation.hpp"
#include "io/system_file.hpp"

namespace tern {

// The first position from `low` to `high` whose displacement is not below the given one. The range must ascend.
Count position_in(const Datatype& layout, Aint displacement, Count low, Count high);

class View final : public Object {
public:
    View(Offset displacement, Datatype& etype, Datatype& filetype, const Representation& representation);

    Offset displacement() const { return displacement_; }
    Datatype& etype() const { return *etype_; }
    Datatype& filetype() const { return *filetype_; }
    const Representation& representation() const { return representation_; }

    // Sizes and layouts are those in the file's representation.
    Count etype_size() const { return etype_size_; }
    Datatype& layout() const { return *layout_; }
    bool empty() const { return layout_->size() == 0; }

    // The position of an etype. Throws unless `bytes` from there on have offsets that fit in 64 bits; the functions
    // below rely on that.
    Count position_of(Count etypes, Count bytes) const;

    Offset offset_at(Count position) const;
    // Whether offsets rise all through a range, as the standard demands for writing.
    bool ascends(Count position, Count bytes) const;
    // As position_in().
    Count position_at(Offset offset, Count low, Count high) const {
        return position_in(*layout_, offset - displacement_, low, high);
    }
    // How many etypes start below an offset.
    Count etypes_below(Offset offset) const;

private:
    Offset displacement_;
    Ref<Datatype> etype_, filetype_;
    const Representation& representation_;
    Count etype_size_;
    Ref<Datatype> layout_;
};

// One move of data, already converted, between memory and a view.
struct Transfer {
    Direction direction;
    const View& view;
    Count position;
    Buffer data;
};

}  // namespace tern
