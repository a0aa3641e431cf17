#include "io/schedule.hpp"

#include "io/view.hpp"

namespace tern {
namespace {

Offset offset_at(const Share& share, Count position) {
    return share.displacement + Cursor(*share.layout, position).displacement();
}

}  // namespace

Ref<Datatype> AggregatorPart::layout_in_slice() const {
    const Count bytes = share.end - share.position;
    LoopSequence loops;
    loops.append_part(share.layout->tiling(), share.displacement - slice.offset, share.position, bytes);
    Typemap typemap = Typemap::of_bytes(bytes);
    typemap.layout = loops.finish();
    typemap.parts_begin = typemap.data_begin = offset_at(share, share.position) - slice.offset;
    typemap.parts_end = typemap.data_end = offset_at(share, share.end - 1) + 1 - slice.offset;
    Ref<Datatype> type = make<Datatype>(std::move(typemap), Recipe{});
    type->commit();
    return type;
}

void Schedule::queue(Share share, Count parts_taken) {
    while (share.position < share.end) {
        const Offset offset = offset_at(share, share.position);
        const Offset next = stripes_.next_in_column(offset, share.column);
        if (next == offset) return waiting_.push({std::move(share), offset, stripes_.round_of(offset), parts_taken});
        share.position = position_in(*share.layout, next - share.displacement, share.position, share.end);
    }
}

std::vector<AggregatorPart> Schedule::take(Count round) {
    std::vector<AggregatorPart> parts;
    while (next_round() == round) {
        Entry entry = waiting_.top();
        waiting_.pop();
        Share& rest = entry.share;
        AggregatorPart part{rest, stripes_.slice_at(entry.offset), entry.parts_taken};
        const Count most = std::min(part.slice.size, rest.end - rest.position);
        rest.position =
            position_in(*rest.layout, part.slice.end() - rest.displacement, rest.position, rest.position + most);
        part.share.end = rest.position;
        parts.push_back(std::move(part));
        queue(std::move(rest), entry.parts_taken + 1);
    }
    return parts;
}

}  // namespace tern
