#include "io/view.hpp"

#include "base/error.hpp"

namespace tern {

Count position_in(const Datatype& layout, Aint displacement, Count low, Count high) {
    Cursor cursor(layout);
    while (low < high) {
        const Count middle = low + (high - low) / 2;
        cursor.seek(middle);
        if (cursor.displacement() < displacement) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

View::View(Offset displacement, Datatype& etype, Datatype& filetype, const Representation& representation)
    : displacement_(displacement), etype_(etype), filetype_(filetype), representation_(representation) {
    if (displacement < 0) fail(ErrorClass::arg, "the displacement {} is negative", displacement);
    for (const Datatype* type : {&etype, &filetype}) {
        if (!type->committed()) reject_buffer(0, *type);
    }
    etype_size_ = representation.in_file(etype).size;
    layout_ = make<Datatype>(representation.in_file(filetype), Recipe{});
    layout_->commit();

    if (empty()) return;
    if (etype_size_ == 0 || layout_->size() % etype_size_ != 0) {
        fail(ErrorClass::type, "the filetype's {} bytes are not a whole number of etypes of {}", layout_->size(),
             etype_size_);
    }
    if (layout_->true_lower_bound() < 0 || layout_->extent() < 0) {
        fail(ErrorClass::io, "the filetype starts at {} and has the extent {}, but neither may be negative",
             layout_->true_lower_bound(), layout_->extent());
    }
    if (layout_->typemap().progression == Progression::backward) {
        fail(ErrorClass::io,
             "the filetype's displacements step back; sort them, and reorder the data in memory instead");
    }
}

Count View::position_of(Count etypes, Count bytes) const {
    if (etypes < 0) fail(ErrorClass::arg, "the offset {} is negative", etypes);
    if (empty()) return 0;
    Count position, end;
    if (!__builtin_mul_overflow(etypes, etype_size_, &position) &&
        !__builtin_add_overflow(position, std::max<Count>(bytes, 1), &end)) {
        const Count tiles = (end - 1) / layout_->size() + 1;
        if (layout_->usable_for(tiles) &&
            !__builtin_add_overflow(displacement_, layout_->footprint(tiles).end(), &end)) {
            return position;
        }
    }
    fail(ErrorClass::arg, "{} bytes at the offset {} lie beyond what 64 bits can address", bytes, etypes);
}

Offset View::offset_at(Count position) const {
    return displacement_ + (empty() ? 0 : Cursor(*layout_, position).displacement());
}

bool View::ascends(Count position, Count bytes) const {
    if (layout_->typemap().progression != Progression::ascending) return false;
    return layout_->extent() >= layout_->true_extent() || bytes <= layout_->size() - position % layout_->size();
}

Count View::etypes_below(Offset offset) const {
    if (empty() || offset <= displacement_) return 0;
    const Count tiles = layout_->extent() > 0 ? (offset - displacement_) / layout_->extent() + 1 : 1;
    const Count bytes = checked_product(tiles, layout_->size());
    const Count position = position_at(offset, position_of(0, bytes), bytes);
    return position / etype_size_ + (position % etype_size_ != 0 ? 1 : 0);
}

}  // namespace tern
