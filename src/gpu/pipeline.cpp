#include "gpu/pipeline.hpp"

#include "gpu/strided.hpp"

namespace tern::gpu {
namespace {

Run buffer_full_at(Count position, Count limit) { return {position, std::min(limit - position, Stager::buffer_bytes)}; }

}  // namespace

Count Pipeline::reach(Count end_of_call) {
    if (!stager_) stager_.emplace(Workspace::of(region_.context));
    return stager_->may_be_kept() ? end_ : end_of_call;
}

void Pipeline::end_call(Count position) {
    if (stager_ && (position == end_ || !stager_->may_be_kept())) stager_.reset();
}

void Reader::fetch(Count position, Count end_of_call) {
    const driver::UsingContext current(region_.context);
    if (!stager_) coming_ = {};
    const Count limit = reach(end_of_call);
    const auto start_next = [&](Count from) {
        coming_ = buffer_full_at(from, limit);
        if (coming_.size > 0) start_packing(region_, from, coming_.size, stager_->buffer(1 - turn_), stager_->start());
    };
    if (coming_.size == 0 || coming_.offset != position) start_next(position);
    stager_->wait();
    turn_ = 1 - turn_;
    pinned_ = stager_->buffer(turn_);
    held_ = coming_;
    start_next(held_.end());
}

void Writer::make_room(Count position, Count end_of_call) {
    const driver::UsingContext current(region_.context);
    held_ = buffer_full_at(position, reach(end_of_call));
    turn_ = 1 - turn_;
    pinned_ = stager_->buffer(turn_);
}

// The first wait frees the other buffer.
void Writer::flush(Count end_of_call) {
    const driver::UsingContext current(region_.context);
    stager_->wait();
    start_unpacking(region_, held_.offset, held_.size, pinned_, stager_->start());
    if (held_.end() == reach(end_of_call)) stager_->wait();
}

}  // namespace tern::gpu
