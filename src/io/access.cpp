#include "io/access.hpp"

#include "base/breach.hpp"
#include "gpu/memory.hpp"
#include "io/device.hpp"
#include "io/independent.hpp"
#include "io/inspector.hpp"
#include "io/two_phase.hpp"

namespace tern {
namespace {

constexpr Count converted_piece_bytes = 8_MiB;
// Messages get a turn between the pieces of a nonblocking access. One takes under a millisecond in the page cache.
constexpr Count background_piece_bytes = 2_MiB;
// This much is done sooner than another thread wakes.
constexpr Count longest_immediate_access = 64_KiB;

// Presents an access as transfers of plain bytes: just one, unless the data must be converted or they must be short.
class TransferSeries {
public:
    TransferSeries(const Transfer& whole, Count file_bytes, Count longest = 0)
        : whole_(whole), rest_(file_bytes), longest_(longest) {
        const Representation& representation = whole.view.representation();
        if (file_bytes > 0 && gpu::on_device(whole.data))
            converter_ = make_device_converter(whole.data, representation);
        else if (file_bytes > 0 && representation.converts())
            converter_ = representation.make_converter(whole.data);
    }

    bool finished() const { return rest_ == 0; }
    Status status() const { return {.bytes = converter_ ? converter_->position() : moved_}; }

    Transfer next() {
        if (finished()) return with_data(Buffer::of_bytes(nullptr, 0));
        if (!converter_) return with_data(next_plain_piece());
        piece_.resize(std::min(rest_, converted_piece_bytes));
        if (whole_.direction == Direction::write) piece_.resize(converter_->encode(piece_));
        return with_data(bytes_of(piece_));
    }

    // A read may end inside an element, which the next transfer then reads again.
    void complete(Count bytes) {
        if (finished()) return;
        const bool last = bytes < (converter_ ? std::ssize(piece_) : next_plain_piece().bytes());
        if (converter_ && whole_.direction == Direction::read)
            bytes = converter_->decode(std::span(piece_).first(bytes));
        moved_ += bytes;
        rest_ = last ? 0 : rest_ - bytes;
    }

    Transfer with_data(const Buffer& data) const {
        return {whole_.direction, whole_.view, whole_.position + moved_, data};
    }

private:
    // Scattered data is cut between items.
    Buffer next_plain_piece() const {
        const Buffer& data = whole_.data;
        if (longest_ == 0) return data;
        if (data.contiguous()) return Buffer::of_bytes(data.data() + moved_, std::min(rest_, longest_));
        const Count size = data.type->size();
        return data.items(moved_ / size, std::clamp<Count>(longest_ / size, 1, rest_ / size));
    }

    Transfer whole_;
    Count rest_, longest_, moved_ = 0;
    std::unique_ptr<Converter> converter_;
    std::vector<std::byte> piece_;
};

Count size_in_file(const Buffer& buffer, const Representation& representation) {
    if (!representation.converts()) return buffer.bytes();
    return checked_product(buffer.count, representation.in_file(*buffer.type).size);
}

}  // namespace

Access::Access(File& file, Direction direction, const Buffer& buffer, Positioning positioning, Count offset)
    : file_(file),
      view_(file.view()),
      direction_(direction),
      positioning_(positioning),
      buffer_(buffer),
      type_(buffer.type),
      file_bytes_(size_in_file(buffer, view_->representation())),
      offset_(offset) {
    file.check_access(direction, positioning);
    if (view_->empty()) {
        if (direction == Direction::write && file_bytes_ > 0) {
            fail(ErrorClass::type, "the filetype is empty, so there is no place for {} bytes", file_bytes_);
        }
        file_bytes_ = 0;
    }
    if (file_bytes_ > 0 && file_bytes_ % view_->etype_size() != 0) {
        fail(ErrorClass::type, "the data's {} bytes are not a whole number of etypes of {}", file_bytes_,
             view_->etype_size());
    }
    etypes_ = file_bytes_ > 0 ? file_bytes_ / view_->etype_size() : 0;
    if (file_inspector) file_inspector->accessing(*view_, direction, buffer);
}

void Access::place() {
    if (positioning_ == Positioning::individual_pointer) offset_ = file_->pointer_;
    if (positioning_ == Positioning::shared_pointer) offset_ = file_->counters().advance_pointer(etypes_);
    position_ = view_->position_of(offset_, file_bytes_);
    if (positioning_ == Positioning::individual_pointer) file_->pointer_ += etypes_;
}

Status Access::run_alone() && {
    place();
    return work_alone();
}

Status Access::work_alone() const {
    file_->independent_turns_.wait_for_all();
    if (!file_->atomic() || file_bytes_ == 0) return transfer_alone();
    if (file_->exclusion_ == File::Exclusion::range_locks) return transfer_in_locked_range();
    Status status;
    Outcome outcome;  // unlocking can fail too, so no destructor may do it
    file_->counters().lock();
    outcome.attempt(
        [&] { status = file_->exclusion_ == File::Exclusion::both ? transfer_in_locked_range() : transfer_alone(); });
    file_->counters().unlock();
    outcome.throw_if_failed();
    return status;
}

Status Access::transfer_in_locked_range() const {
    const bool ascends = view_->ascends(position_, file_bytes_);
    const Offset begin = ascends ? view_->offset_at(position_) : 0;
    const Offset end = ascends ? view_->offset_at(position_ + file_bytes_ - 1) + 1 : 0;
    const SystemFile::RangeLock lock(file_->system_, direction_, begin, end - begin);
    return transfer_alone();
}

Status Access::transfer_alone() const {
    TransferSeries series({direction_, *view_, position_, buffer_}, file_bytes_);
    while (!series.finished()) series.complete(transfer_independently(file_->system_, series.next()));
    return series.status();
}

Permits Access::permits() const {
    return {.in_background = !view_->representation().calls_program() || engine.allows_threads()};
}

// An atomic access may wait for a lock, which a task must not.
bool Access::suits_background() const {
    return !file_->atomic() && permits().in_background &&
           (file_bytes_ > longest_immediate_access || file_->independent_turns_.is_taken());
}

Task Access::work_in_pieces(Access access, Status& status) {
    const Turns::Turn turn = co_await access.file_->independent_turns_.take();
    TransferSeries series({access.direction_, *access.view_, access.position_, access.buffer_}, access.file_bytes_,
                          background_piece_bytes);
    NextRound next_round{};
    next_round.is_lengthy = true;
    while (!series.finished()) {
        co_await next_round;
        series.complete(transfer_independently(access.file_->system_, series.next()));
    }
    status = series.status();
}

Request& Access::create_request(Phase phase) const {
    Request& request = Request::create_for(*file_, phase);
    if (file_inspector) file_inspector->requested(request, direction_, buffer_);
    return request;
}

// The call that completes the request reports a death.
Request& Access::start_alone() && try {
    place();
    if (!suits_background()) {
        const Status status = work_alone();
        Request& request = create_request(Phase::complete);
        request.status = status;
        return request;
    }
    Request& request = create_request(Phase::running);
    work_in_pieces(std::move(*this), request.status).start(request, {.in_background = true});
    engine.background.call_at_once();
    return request;
} catch (const Error& error) {
    if (!is_failure(error.error_class())) throw;
    Request& request = create_request(Phase::complete);
    request.set_error(error);
    return request;
}

// Work that needs no other process is done at once: it may wait for a lock, which a task must not.
Task Access::begin_together(Status& status) && {
    if (!file_->atomic() && file_->size() > 1) return work_together(std::move(*this), status);
    Outcome outcome;
    outcome.attempt([&] { status = work_alone(); });
    return share_outcome(file_, std::move(outcome));
}

Task Access::share_outcome(Ref<File> file, Outcome outcome) {
    const Turns::Turn turn = co_await file->collective_turns_.take();
    co_await outcome.share(*file);
}

Task Access::work_together(Access access, Status& status) {
    File& file = *access.file_;
    const Turns::Turn turn = co_await file.collective_turns_.take();
    Outcome outcome;
    TransferSeries series({access.direction_, *access.view_, access.position_, access.buffer_}, access.file_bytes_);
    do {
        std::optional<Transfer> transfer;
        outcome.attempt([&] { transfer.emplace(series.next()); });
        if (!transfer) transfer.emplace(series.with_data(Buffer::of_bytes(nullptr, 0)));
        std::optional<Count> moved;
        co_await transfer_in_two_phases(file, file.system_, file.hints(), *transfer, outcome, moved);
        outcome.attempt([&] { series.complete(moved ? *moved : transfer_independently(file.system_, *transfer)); });
        co_await outcome.share(file, series.finished() ? 0 : 1);
    } while (outcome.highest > 0);
    status = series.status();
}

Status Access::run_together() && {
    file_->independent_turns_.wait_for_all();
    if (positioning_ == Positioning::rank_order) offset_ = file_->advance_in_rank_order(etypes_);
    place();
    Status status;
    std::move(*this).begin_together(status).run();
    return status;
}

Request& Access::start_together() && {
    if (file_->size() == 1 && suits_background()) return std::move(*this).start_alone();
    file_->independent_turns_.wait_for_all();
    place();
    const Permits allowed = permits();
    Request& request = create_request(Phase::running);
    request.status = {};
    std::move(*this).begin_together(request.status).start(request, allowed);
    return request;
}

void Access::begin_split() && {
    const Ref<File> file = file_;
    if (file->split_) fail(ErrorClass::io, "a split collective access to \"{}\" has begun and not ended", file->name);
    const Buffer buffer = buffer_;
    const Ref<Datatype> type = type_;
    file->split_ = File::Split{direction_, positioning_, std::move(*this).run_together()};
    if (file_inspector) file_inspector->split_begun(*file, file->split_->direction, buffer);
}

Status Access::end_split(File& file, Direction direction, Positioning positioning) {
    if (!file.split_) file.require_intact();  // which may have failed its begin
    if (!file.split_) fail(ErrorClass::io, "no split collective access to \"{}\" has begun", file.name);
    if (file.split_->direction != direction || file.split_->positioning != positioning) {
        tolerate_breach(ErrorClass::io, "the split collective access to \"{}\" was begun with another kind of call",
                        file.name);
    }
    if (file_inspector) file_inspector->split_ending(file);
    return std::exchange(file.split_, std::nullopt)->status;
}

}  // namespace tern
