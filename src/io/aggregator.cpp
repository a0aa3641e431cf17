#include "io/aggregator.hpp"

#include <cassert>
#include <cstring>

#include "p2p/transfer.hpp"

namespace tern {
namespace {

constexpr int unmarked = 0, marked = 1;
// Nothing else holds the rounds together, and short parts would pile up at a receiver that is busy with the file.
constexpr Count parts_between_synchronous_sends = 4;

// Marking by unpacking runs at the speed of a copy, however small the pieces.
void mark_bytes(const Buffer& marks) {
    std::byte source[4_KiB];
    std::memset(source, marked, std::min(std::ssize(source), marks.bytes()));
    for (Count done = 0; done < marks.bytes(); done += std::ssize(source)) {
        marks.unpack(done, std::span(source, std::min(std::ssize(source), marks.bytes() - done)));
    }
}

Count find_mark(const std::byte* marks, Count from, Count end, int mark) {
    const void* found = std::memchr(marks + from, mark, end - from);
    return found ? static_cast<const std::byte*>(found) - marks : end;
}

}  // namespace

void PartBatch::send(const Buffer& buffer, const AggregatorPart& part) {
    const bool waits = (part.number + 1) % parts_between_synchronous_sends == 0;
    const Synchrony synchrony = waits ? Synchrony::synchronous : Synchrony::standard;
    if (Request* request = post_send(buffer, part.share.peer, label, context_, synchrony)) adopt(*request);
}

Task Aggregator::serve(std::span<const AggregatorPart> parts, PartBatch& batch) {
    if (!data_) data_ = std::make_unique_for_overwrite<std::byte[]>(slice_size_);
    const Offset slice = parts[0].slice.offset;
    layouts_.clear();
    begin_ = slice_size_;
    end_ = 0;
    for (const AggregatorPart& part : parts) {
        const Run range = layouts_.emplace_back(part.layout_in_slice())->footprint(1);
        begin_ = std::min(begin_, range.offset);
        end_ = std::max(end_, range.end());
    }
    assert(begin_ >= 0 && end_ <= slice_size_);

    if (direction_ == Direction::read) read(slice);
    for (std::size_t i = 0; i < parts.size(); ++i) {
        const Buffer buffer = Buffer::of(data_.get(), 1, *layouts_[i]);
        direction_ == Direction::read ? batch.send(buffer, parts[i]) : batch.receive(buffer, parts[i]);
    }
    co_await batch;
    if (direction_ == Direction::write) outcome_.attempt([&] { write(slice); });
}

void Aggregator::read(Offset slice) {
    Count bytes = 0;
    outcome_.attempt([&] { bytes = file_.read(slice + begin_, std::span(&data_[begin_], end_ - begin_)); });
    std::memset(data_.get() + begin_ + bytes, 0, end_ - begin_ - bytes);
}

// Holes are left alone. To read, patch and write them would undo what others write there meanwhile.
void Aggregator::write(Offset slice) {
    if (!marks_) marks_ = std::make_unique_for_overwrite<std::byte[]>(slice_size_);
    std::memset(&marks_[begin_], unmarked, end_ - begin_);
    for (const Ref<Datatype>& layout : layouts_) mark_bytes(Buffer::of(marks_.get(), 1, *layout));

    for (Count from = begin_; from < end_;) {
        const Count to = find_mark(marks_.get(), from, end_, unmarked);
        file_.write(slice + from, std::span(&data_[from], to - from));
        from = find_mark(marks_.get(), to, end_, marked);
    }
}

}  // namespace tern
