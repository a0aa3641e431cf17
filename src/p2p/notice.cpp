#include "p2p/notice.hpp"

#include <vector>

#include "p2p/task.hpp"
#include "p2p/transfer.hpp"

namespace tern {
namespace {

// Waits that are part of a program's normal rhythm are mostly shorter, and a person notices no delay.
constexpr Nanoseconds time_between_looks = 50'000'000;

constinit Nanoseconds next_look = 0;

}  // namespace

struct NextRound : std::suspend_always, Suspended {
    void await_suspend(std::coroutine_handle<> task) {
        handle = task;
        ready_tasks.push_back(*this);
    }
};

static Task in_next_round(std::function<void()> work) {
    NextRound next_round{};
    co_await next_round;
    work();
}

void send_notice(ProcessId destination, std::span<const std::byte> notice) {
    const Buffer bytes = Buffer::of_bytes(notice.data(), std::ssize(notice));
    if (Request* send = begin_send(peers[destination], {notice_context, 0, 0}, 0, bytes, false)) abandon(*send);
}

void do_soon(std::function<void()> work) {
    Request& request = Request::create(Phase::running);
    request.detach();
    in_next_round(std::move(work)).start(request);
}

void take_notice(ProcessId sender, std::span<const std::byte> notice) {
    if (listener.hear)
        do_soon([sender, kept = std::vector(notice.begin(), notice.end())] { listener.hear(sender, kept); });
}

void look_around_if_due() {
    const Nanoseconds now = monotonic_time();
    if (now < next_look || !listener.look_around) return;
    next_look = now + time_between_looks;
    listener.look_around();
}

}  // namespace tern
