// One call of the program's, from its entry point to its return. It holds the lock, in the procedure's name.
//
// This is the one hook for everything that watches calls. While nothing does, a Call costs what the lock costs:
// observing closes the lock's quick way in, and the slow way tells the observers.
#pragma once

#include "base/list.hpp"
#include "base/lock.hpp"
#include "base/system.hpp"

namespace tern {

struct CallRecord {
    const char* procedure;  // a literal, such as "MPI_Send"
    const void* return_address;
    Nanoseconds began;
};

// Is told, under the lock, of each thread's outermost calls: what a callback calls is part of the call that ran it.
class CallObserver : public Link<CallObserver> {
public:
    virtual void call_began(const CallRecord& /*call*/) {}
    virtual void call_ended(const CallRecord& /*call*/, Nanoseconds /*now*/) {}

protected:
    ~CallObserver() = default;
};

// For the rest of the process's life, from the next call on.
void observe_calls(CallObserver& observer);

// This thread's, or null if it began before calls were observed.
const CallRecord* observed_call();

bool several_threads_have_called();

// Finds the shard that serves a call, from its handle or its array of them. It runs under any one shard.
struct ShardChoice {
    using Find = int (*)(std::uintptr_t handles, Count count);

    Find find = nullptr;  // null for a call that needs all shards
    std::uintptr_t handles = 0;
    Count count = 0;
};

class Call {
public:
    [[gnu::always_inline]] Call(const char* procedure, const void* return_address, ShardChoice choice = {}) {
        if (!core_lock.try_acquire_unobserved(procedure)) [[unlikely]]
            begin(procedure, return_address, choice.find, choice.handles, choice.count);
    }
    // For a procedure that asks for a tool only where the quick way was closed.
    [[gnu::always_inline]] Call(const char* procedure, const void* return_address, ShardChoice choice, bool& was_slow) {
        was_slow = !core_lock.try_acquire_unobserved(procedure);
        if (was_slow) [[unlikely]]
            begin(procedure, return_address, choice.find, choice.handles, choice.count);
    }
    [[gnu::always_inline]] ~Call() {
        if (!core_lock.try_release_unobserved()) [[unlikely]]
            end();
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

private:
    static void begin(const char* procedure, const void* return_address, ShardChoice::Find find, std::uintptr_t handles,
                      Count count) noexcept;
    static void end() noexcept;
};

// The same in fewer bytes, for procedures whose speed matters little.
class OutOfLineCall : Call {
public:
    [[gnu::noinline]] OutOfLineCall(const char* procedure, const void* return_address) noexcept
        : Call(procedure, return_address) {}
    [[gnu::noinline]] OutOfLineCall(const char* procedure, const void* return_address, ShardChoice choice) noexcept
        : Call(procedure, return_address, choice) {}
    [[gnu::noinline]] ~OutOfLineCall() = default;
};

}  // namespace tern
