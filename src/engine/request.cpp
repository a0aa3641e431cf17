#include "engine/request.hpp"

#include <mutex>

#include "engine/engine.hpp"

namespace tern {
namespace {

constexpr int requests_per_slab = 32;

class Destroyer final : public Observer {
    void completed(Request& request) override { request.destroy(); }
};

constinit Destroyer destroyer;
constinit std::mutex adding_requests;

}  // namespace

void Request::create_predefined() {
    if (predefined_) return;
    predefined_ = add_slab(predefined_slots, engine.common_requests);
    assert(predefined_->slot_ == 0);
    sent().phase = from_proc_null().phase = Phase::complete;
    from_proc_null().status = proc_null_status;
}

Request& Request::create(Phase phase) { return engine.common_requests.create_request(phase); }

Request& Request::create_for(ErrorTarget& target, Phase phase) {
    return engine.common_requests.create_request_for(target, phase);
}

Request& RequestPool::create_request_for(ErrorTarget& target, Phase phase) {
    Request& request = create_request(phase);
    request.status = {};
    request.target = target;
    return request;
}

void Request::raise(const Error& cause) const {
    if (target) target->raise(cause);
    throw Error(cause);
}

// A table's last entry points to the one before it, so that leak checkers see it.
Request* Request::add_slab(int count, RequestPool& pool) {
    const std::lock_guard lock(adding_requests);
    const Slot first = slot_count(), end = first + count;
    if (end > slot_limit) fail(ErrorClass::no_mem, "{} requests exist; are they ever completed?", first);
    Request** table = slots_.load(std::memory_order_relaxed);
    if (!table || std::bit_ceil(end) > std::bit_ceil(first)) {
        auto** larger = new Request*[std::bit_ceil(end) + 1];
        std::copy_n(table, first, larger);
        larger[std::bit_ceil(end)] = reinterpret_cast<Request*>(table);
        slots_.store(table = larger, std::memory_order_release);
    }
    auto* slab = new Request[count];
    for (int i = 0; i < count; ++i) {
        slab[i].pool_ = &pool;
        table[slab[i].slot_ = first + i] = &slab[i];
    }
    slot_count_.store(end, std::memory_order_release);
    return slab;
}

void RequestPool::extend() {
    Request::create_predefined();
    for (Request& request : std::span(Request::add_slab(requests_per_slab, *this), requests_per_slab))
        request.Link<>::next = std::exchange(vacant_, &request);
}

void Request::continue_in_background() {
    if (active() && !std::exchange(in_background, true)) engine.background.add_work();
}

void Request::tell_of_completion() {
    if (std::exchange(in_background, false)) engine.background.remove_work();
    if (observer) observer->completed(*this);
    signal_waiters(pool_->index());
}

void Request::drop_extras() {
    has_extras = persistent = is_interrupted = false;
    sink = nullptr;
    device.reset();
    operation.reset();
    follower.reset();
    error.reset();
}

void Request::set_error(Error cause) {
    status.error = cause.error_class();
    if (is_failure(status.error)) failures_.fetch_add(1, std::memory_order_relaxed);
    error = std::make_unique<Error>(std::move(cause));
    has_extras = true;
}

[[gnu::cold]] void Request::fail_with(Error cause) {
    set_interrupted(false);
    set_error(std::move(cause));
    complete();
}

[[gnu::cold]] void Request::set_interrupted(bool now) {
    if (std::exchange(is_interrupted, now) == now) return;
    has_extras = true;  // which keeps its message off the fast path
    failures_.fetch_add(1, std::memory_order_relaxed);
    if (observer) observer->interrupted(*this);
}

transport::Callback completion_of(Request& transfer) {
    const auto end = [](void* same) {
        Request& request = *static_cast<Request*>(same);
        const ProcessId other = request.peer->process;
        has_failed(other) ? request.fail_with(failure_of(other)) : request.complete();
    };
    return {end, &transfer};
}

void Request::detach() {
    if (active()) {
        observer = &destroyer;
    } else if (!predefined()) {
        destroy();
    }
}

}  // namespace tern
