// Active-target synchronisation.
#include "base/breach.hpp"
#include "coll/collective.hpp"
#include "launch/client.hpp"
#include "rma/inspector.hpp"

namespace tern {
namespace {

std::vector<int> ranks_in_window(const Window& window, const Group& group) {
    std::vector<int> ranks(group.size());
    for (int member = 0; member < group.size(); ++member) {
        ranks[member] = window.group().rank_of(group[member]);
        if (ranks[member] == undefined) fail(ErrorClass::group, "rank {} of the group is not in the window", member);
    }
    return ranks;
}

bool end_exposure_if_complete(Window& window) {
    if (window.has_failed()) return true;
    for (auto& waiting = window.completes; !waiting.empty(); waiting.pop_back()) {
        if (waiting.back()->active()) return false;
        waiting.back()->destroy();
    }
    window.exposed = false;
    return true;
}

void require_exposure(Window& window) {
    window.require_intact();
    if (!window.exposed) fail(ErrorClass::rma_sync, "the window is not exposed; call MPI_Win_post first");
}

// Null unless an access epoch is open.
const char* advice_on(Epoch epoch) {
    switch (epoch) {
        case Epoch::fence: return "an epoch of MPI_Win_fence is open; end it with another fence first";
        case Epoch::start: return "an epoch of MPI_Win_start is open; end it with MPI_Win_complete first";
        case Epoch::lock_all: return "an epoch of MPI_Win_lock_all is open; end it with MPI_Win_unlock_all first";
        case Epoch::locks: return "an epoch of a lock is open; end it with its unlock first";
        default: return nullptr;
    }
}

}  // namespace

void require_no_access_epoch(const Window& window) {
    if (const char* advice = advice_on(window.epoch())) fail(ErrorClass::rma_sync, "{}", advice);
}

void tolerate_access_epoch(const Window& window) {
    if (const char* advice = advice_on(window.epoch())) tolerate_breach(ErrorClass::rma_sync, "{}", advice);
}

void warn_of_open_fence(const char* text) {
    static constinit bool warned = false;
    if (setting(Setting::check) || std::exchange(warned, true)) return;
    const ErrnoKeeper keeper;
    launch::print_message(fmt::format("tern: rank {}: warning: {}", this_process().rank, text));
}

// Other threads may add clients while this waits.
Fault complete_orders(Window& window, Completion completion) {
    if (completion == Completion::at_target)
        for (Client* client : window.clients) client->start_flush();
    Fault fault;
    for (std::size_t index = 0; index < window.clients.size(); ++index) {
        Client& client = *window.clients[index];
        client.wait();
        client.take_fault(fault);
    }
    return fault;
}

void throw_if_any(const Fault& fault) {
    if (fault.error_class != ErrorClass::success)
        throw Error(fault.error_class, {fault.message, strnlen(fault.message, sizeof fault.message)});
}

void fence(Window& window, Assertions assertions) {
    window.require_intact();
    if (window.epoch() != Epoch::fence) require_no_access_epoch(window);
    if (window.exposed) fail(ErrorClass::rma_sync, "the window is exposed by MPI_Win_post; call MPI_Win_wait first");
    if (asserts(assertions, Assertions::no_precede) && window.epoch() == Epoch::fence) [[unlikely]]
        warn_of_open_fence("MPI_Win_fence: MPI_MODE_NOPRECEDE is false: the fence completes accesses of this rank");
    const Fault fault = complete_orders(window, Completion::at_target);
    order_memory_unless_x86();
    coll::barrier(window).run();
    if (window_inspector) window_inspector->fenced(window, assertions);
    window.set_epoch(asserts(assertions, Assertions::no_succeed) ? Epoch::none : Epoch::after_fence);
    throw_if_any(fault);
}

void post(Window& window, const Group& origins, Assertions assertions) {
    window.require_intact();
    if (window.exposed) fail(ErrorClass::rma_sync, "the window is exposed already; call MPI_Win_wait first");
    if (window.epoch() == Epoch::fence) require_no_access_epoch(window);
    const std::vector<int> ranks = ranks_in_window(window, origins);
    if (window_inspector) window_inspector->posting(window, ranks, assertions);
    for (const int rank : ranks) {
        window.completes.push_back(&post_receive(no_data(), rank, complete_label, window));
        if (!asserts(assertions, Assertions::no_check)) send_and_forget(no_data(), rank, post_label, window);
    }
    window.exposed = true;
}

// It does not wait: the first access to each target waits for that target's post.
void start(Window& window, const Group& targets, Assertions assertions) {
    window.require_intact();
    require_no_access_epoch(window);
    window.started = ranks_in_window(window, targets);
    if (window_inspector) window_inspector->starting(window, assertions);
    for (const int rank : window.started) {
        Target& target = window.targets[rank];
        target.open = asserts(assertions, Assertions::no_check);
        if (!target.open) target.post = &post_receive(no_data(), rank, post_label, window);
    }
    window.set_epoch(Epoch::start);
}

void complete(Window& window) {
    window.require_intact();
    if (window.epoch() != Epoch::start) fail(ErrorClass::rma_sync, "no epoch of MPI_Win_start is open");
    const Fault fault = complete_orders(window, Completion::at_target);
    order_memory_unless_x86();
    if (window_inspector) window_inspector->ending_access(window);
    for (const int rank : window.started) send_and_forget(no_data(), rank, complete_label, window);
    for (const int rank : window.started) {
        Target& target = window.targets[rank];
        target.open = false;
        const WindowWait waiting(window, rank);
        if (target.post) finish(*std::exchange(target.post, nullptr));
    }
    window.set_epoch(Epoch::none);
    throw_if_any(fault);
}

void wait_for_origins(Window& window) {
    require_exposure(window);
    while (!end_exposure_if_complete(window)) {
        const Request& last = *window.completes.back();
        const WindowWait waiting(window, last.envelope.source);
        wait_for(last);
    }
    window.require_intact();
    if (window_inspector) window_inspector->exposure_ended(window);
}

bool test_origins(Window& window) {
    require_exposure(window);
    if (!poll_until([&] { return end_exposure_if_complete(window); })) return false;
    window.require_intact();
    if (window_inspector) window_inspector->exposure_ended(window);
    return true;
}

}  // namespace tern
