#include "io/aggregator.hpp"

#include <cstring>

#include "datatype/serial.hpp"

namespace tern {
namespace {

constexpr int unmarked = 0, marked = 1;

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

void Aggregator::add(int rank, std::span<const std::byte> layout) {
    Ref<Datatype> type = deserialise(layout);
    const Run range = type->footprint(1);
    if (range.offset < 0 || range.end() > stripe_size_) {
        fail(ErrorClass::intern, "rank {} has sent data that lies outside its stripe of the file", rank);
    }
    begin_ = shares_.empty() ? range.offset : std::min(begin_, range.offset);
    end_ = shares_.empty() ? range.end() : std::max(end_, range.end());
    shares_.push_back({rank, std::move(type)});
}

Task Aggregator::serve(Offset stripe, Batch& data) {
    if (shares_.empty()) co_return;
    if (!data_) data_ = std::make_unique_for_overwrite<std::byte[]>(stripe_size_);

    if (direction_ == Direction::read) read(stripe);
    for (const Share& share : shares_) {
        const Buffer buffer = Buffer::of(data_.get(), 1, *share.layout);
        direction_ == Direction::read ? data.send(buffer, share.rank) : data.receive(buffer, share.rank);
    }
    co_await data;
    if (direction_ == Direction::write) outcome_.attempt([&] { write(stripe); });
    shares_.clear();
}

void Aggregator::read(Offset stripe) {
    Count bytes = 0;
    outcome_.attempt([&] { bytes = file_.read(stripe + begin_, std::span(&data_[begin_], end_ - begin_)); });
    std::memset(data_.get() + begin_ + bytes, 0, end_ - begin_ - bytes);
}

// Holes are left alone. To read, patch and write them would undo what others write there meanwhile.
void Aggregator::write(Offset stripe) {
    if (!marks_) marks_ = std::make_unique_for_overwrite<std::byte[]>(stripe_size_);
    std::memset(&marks_[begin_], unmarked, end_ - begin_);
    for (const Share& share : shares_) mark_bytes(Buffer::of(marks_.get(), 1, *share.layout));

    for (Count from = begin_; from < end_;) {
        const Count to = find_mark(marks_.get(), from, end_, unmarked);
        file_.write(stripe + from, std::span(&data_[from], to - from));
        from = find_mark(marks_.get(), to, end_, marked);
    }
}

}  // namespace tern
