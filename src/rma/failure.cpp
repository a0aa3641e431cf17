#include "rma/failure.hpp"

#include <algorithm>

#include "comm/recovery/record.hpp"
#include "launch/losses.hpp"
#include "p2p/batch.hpp"
#include "rma/inspector.hpp"

namespace tern {
namespace {

using recovery::Record;

bool has_latch(const Window& window, const Latch& latch) {
    return std::ranges::any_of(window.targets.known(), [&](const Target& each) { return each.locks.has(latch); });
}

// The waiter holds the core's lock, which keeps the engine from hearing of losses. So it reads ahead.
[[gnu::cold]] void give_up_if_abandoned(const Latch& latch) {
    for (const ProcessId lost : launch::foresee_losses()) {
        for (Context* each = Context::all.first(); each; each = Context::All::after(*each)) {
            auto* window = dynamic_cast<Window*>(each);
            if (!window || window->group().rank_of(lost) == undefined || !has_latch(*window, latch)) continue;
            window->give_up(failure_of(lost));
            throw failure_of(lost);
        }
    }
}

// Unless the window outlives losses, some members may never have made it, and then the agreement has no end.
void vote(Window& window) {
    if (std::exchange(window.has_voted, true)) return;
    const bool is_awaited = window.outlives_losses;
    if (is_awaited) engine.background.add_work();
    Record::of(window).agree({}, [kept = Ref(window), is_awaited](const recovery::Vote& /*outcome*/) {
        if (is_awaited) engine.background.remove_work();
        kept->all_have_voted = true;
        signal_waiters();
    });
}

Task vote_when_idle(Ref<Window> window) {
    co_await NextRound{};
    Batch accesses(*window, {});
    for (Client* client : window->clients) {
        client->include_landing_puts();
        accesses.adopt(client->marker());
    }
    try {
        co_await accesses;
    } catch (const Error&) {  // the window's own
    }
    vote(*window);
}

// A long put or get that was matched before the failure runs to its end, though its origin no longer waits for that.
bool has_transfers(const Window& window) {
    bool any = false;
    Request::for_each([&](const Request& request) {
        any |= request.phase >= Phase::queued && request.phase < Phase::control &&
               request.envelope.context - window.id() < channel_count;
    });
    return any;
}

}  // namespace

[[gnu::cold]] void Window::meet_trouble() {
    give_up(*obstacle_to(*this, Channel::collective, proc_null));
    start_task(vote_when_idle(*this), *this, {.in_background = true}).detach();
}

// This closes the inline paths: accesses find no mapped memory, and the next keep_progress() throws.
[[gnu::cold]] void Window::give_up(const Error& cause) {
    if (failure_) return;
    failure_ = std::make_unique<Error>(cause);
    for (Target& target : targets.known()) target.mapped_size = 0;
    calls_until_progress_ = 0;
    if (window_inspector) window_inspector->failed(*this);
}

// Other threads may add clients while this waits.
[[gnu::cold]] void Window::report_failure() {
    for (std::size_t index = 0; index < clients.size(); ++index) clients[index]->drain();
    throw Error(*failure_);
}

void watch_latches() { Latch::while_waiting = give_up_if_abandoned; }

void leave_window(Window& window) {
    if (window.has_failed()) wait_until([&] { return window.is_troubled(); });
    for (Client* client : window.clients) {
        client->include_landing_puts();
        client->drain();
    }
    vote(window);
    if (window.outlives_losses) wait_until([&] { return window.all_have_voted; });
    if (window.is_troubled()) wait_until([&] { return !has_transfers(window); });
    stop_serving(window);
    Record::close(window.id(), window.is_troubled() ? &window : nullptr);
}

[[gnu::cold]] void abandon_window(Window& window) {
    if (!window.is_troubled() || window.is_revoked()) Record::of(window).revoke();
    leave_window(window);
}

}  // namespace tern
