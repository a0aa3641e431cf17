#include "base/call.hpp"

#include "base/object.hpp"
#include "base/quick_clock.hpp"

namespace tern {
namespace {

using CallObservers = List<CallObserver, CallObserver>;

constinit CallObservers call_observers;
constinit QuickClock call_clock;                       // observed calls hold all shards
constinit const void* first_calling_thread = nullptr;  // set under all shards, as a first call has them
constinit std::atomic<bool> another_thread_has_called = false;

struct ThreadCalls {
    int depth = 0;
    CallRecord outermost{};
};

// Inlined, each use of a field would ask the dynamic loader for the address again.
[[gnu::noinline]] ThreadCalls& calls_of_this_thread() {
    static constinit thread_local ThreadCalls calls;
    return calls;
}

}  // namespace

void observe_calls(CallObserver& observer) {
    call_observers.push_back(observer);
    core_lock.observe();
}

const CallRecord* observed_call() {
    const ThreadCalls& calls = calls_of_this_thread();
    return calls.depth > 0 ? &calls.outermost : nullptr;
}

bool several_threads_have_called() { return another_thread_has_called.load(std::memory_order_relaxed); }

// Each thread's first call comes this way.
void Call::begin(const char* procedure, const void* return_address, ShardChoice::Find find, std::uintptr_t handles,
                 Count count) noexcept {
    if (find && core_lock.try_acquire_last_shard(procedure)) return core_lock.switch_to(find(handles, count));
    core_lock.acquire(procedure, find ? 0 : all_shards);
    if (find && core_lock.held() != all_shards) core_lock.switch_to(find(handles, count));
    if (!first_calling_thread) first_calling_thread = ThisSystem::thread();
    if (!several_threads_have_called() && first_calling_thread != ThisSystem::thread() && !ThisSystem::user().borrows)
        another_thread_has_called.store(true, std::memory_order_relaxed);
    if (call_observers.empty()) return;
    ThreadCalls& calls = calls_of_this_thread();
    if (calls.depth++ > 0) return;
    calls.outermost = {procedure, return_address, call_clock.now()};
    for (CallObserver* each = call_observers.first(); each; each = CallObservers::after(*each))
        each->call_began(calls.outermost);
}

void Call::end() noexcept {
    Object::finish_deferred();
    if (core_lock.try_release_one_shard()) return;
    if (!call_observers.empty()) {
        ThreadCalls& calls = calls_of_this_thread();
        if (calls.depth == 1) {
            const Nanoseconds now = call_clock.now();
            for (CallObserver* each = call_observers.first(); each; each = CallObservers::after(*each))
                each->call_ended(calls.outermost, now);
        }
        if (calls.depth > 0) --calls.depth;
    }
    core_lock.release();
}

}  // namespace tern
