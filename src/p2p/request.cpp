#include "p2p/request.hpp"

namespace tern {
namespace {

constexpr int requests_per_slab = 32;

class Destroyer final : public Observer {
    void completed(Request& request) override { request.destroy(); }
};

constinit Destroyer destroyer;

}  // namespace

void Request::create_predefined() {
    if (find(sent_slot)) return;
    predefined_ = new Request[predefined_slots];
    for (const Slot slot : {sent_slot, proc_null_slot}) {
        Request& request = predefined_[slot];
        request.phase = Phase::complete;
        request.slot_ = slot;
        slots_.assign(slot, &request, predefined_slots);
    }
    from_proc_null().status = proc_null_status;
}

Request& Request::create_for(ErrorTarget& target, Phase phase) {
    Request& request = create(phase);
    request.status = {};
    request.target = target;
    return request;
}

void Request::raise(const Error& cause) const {
    if (target) target->raise(cause);
    throw Error(cause);
}

void Request::extend_slab() {
    for (Request& request : std::span(new Request[requests_per_slab], requests_per_slab)) {
        request.slot_ = slots_.insert(&request, predefined_slots);
        request.Link<>::next = std::exchange(vacant_, &request);
    }
}

void Request::drop_extras() {
    has_extras = persistent = false;
    sink = nullptr;
    operation.reset();
    follower.reset();
    error.reset();
}

void Request::set_error(Error cause) {
    status.error = cause.error_class();
    error = std::make_unique<Error>(std::move(cause));
    has_extras = true;
}

void Request::detach() {
    if (active()) {
        observer = &destroyer;
    } else if (!predefined()) {
        destroy();
    }
}

}  // namespace tern
