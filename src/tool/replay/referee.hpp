// What the calls ask whose outcome timing decides. A job that neither records nor replays never gets here: the entry
// points look for a referee only where the lock's quick way in is closed (base/call.hpp).
#pragma once

#include "engine/waiter.hpp"
#include "p2p/probe.hpp"
#include "tool/replay/recorder.hpp"
#include "tool/replay/replayer.hpp"

namespace tern::tool::replay {

// At most one of the two exists, from the first start of MPI to the end of the process.
constinit inline Recorder* recorder = nullptr;
constinit inline Replayer* replayer = nullptr;
constinit inline bool has_referee = false;

// For each start and end of MPI. The first ends the job if the record cannot be made or used.
void start_referee();
void stop_referee();

// The replayer's part of decide(), apart so that a recorded poll stays short. Empty if the record has run out.
template <class Await>
[[gnu::noinline]] std::optional<bool> repeat(Kind kind, Value asked, Blocking blocking, Await await) {
    const std::optional<Entry> entry = replayer->expect(kind, asked, blocking == Blocking::no);
    if (!entry) return {};
    if (entry->kind == Kind::repeats) return poll_until([] { return false; });  // others may need our progress
    await(entry->operands);
    return true;
}

// Tells whether a call succeeds. `look()` finds that out by itself, and gives the outcome's operands if so.
// `await(operands)` waits until a recorded outcome holds again.
template <class Look, class Await>
bool decide(Kind kind, Value asked, Blocking blocking, Look look, Await await) {
    if (replayer) [[unlikely]] {
        if (const std::optional<bool> succeeded = repeat(kind, asked, blocking, await)) return *succeeded;
    }
    const auto operands = look();
    if (recorder) operands ? recorder->file.append(kind, asked, *operands) : recorder->file.count_repeat();
    return operands.has_value();
}

// For an outcome with no operands.
template <class Test, class Wait>
bool decide_flag(Kind kind, Value asked, Test test, Wait wait) {
    const auto look = [&] { return test() ? std::optional(std::span<const int>()) : std::nullopt; };
    return decide(kind, asked, Blocking::no, look, [&](std::span<const int> /*none*/) { wait(); });
}

}  // namespace tern::tool::replay
