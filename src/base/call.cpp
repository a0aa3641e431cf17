#include "base/call.hpp"

namespace tern {
namespace {

using CallObservers = List<CallObserver, CallObserver>;

constinit CallObservers call_observers;
constinit const void* first_calling_thread = nullptr;
constinit bool another_thread_has_called = false;

constinit thread_local int call_depth = 0;
constinit thread_local CallRecord outermost_call{};

}  // namespace

void observe_calls(CallObserver& observer) {
    call_observers.push_back(observer);
    core_lock.observe();
}

const CallRecord* observed_call() { return call_depth > 0 ? &outermost_call : nullptr; }

bool several_threads_have_called() { return another_thread_has_called; }

// Each thread's first call comes this way.
void Call::begin(const char* procedure, const void* return_address) noexcept {
    core_lock.acquire(procedure);
    if (!first_calling_thread) first_calling_thread = __builtin_thread_pointer();
    another_thread_has_called |= first_calling_thread != __builtin_thread_pointer();
    if (call_observers.empty() || call_depth++ > 0) return;
    outermost_call = {procedure, return_address, monotonic_time()};
    for (CallObserver* each = call_observers.first(); each; each = CallObservers::after(*each))
        each->call_began(outermost_call);
}

void Call::end() noexcept {
    if (!call_observers.empty() && call_depth > 0) {
        if (call_depth == 1) {
            const Nanoseconds now = monotonic_time();
            for (CallObserver* each = call_observers.first(); each; each = CallObservers::after(*each))
                each->call_ended(outermost_call, now);
        }
        --call_depth;
    }
    core_lock.release();
}

}  // namespace tern
