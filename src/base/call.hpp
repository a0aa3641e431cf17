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

class Call {
public:
    [[gnu::always_inline]] Call(const char* procedure, const void* return_address) {
        if (!core_lock.try_acquire_unobserved(procedure)) [[unlikely]]
            begin(procedure, return_address);
    }
    [[gnu::always_inline]] ~Call() {
        if (!core_lock.try_release_unobserved()) [[unlikely]]
            end();
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

private:
    static void begin(const char* procedure, const void* return_address) noexcept;
    static void end() noexcept;
};

// The same in fewer bytes, for procedures whose speed matters little.
class OutOfLineCall : Call {
public:
    [[gnu::noinline]] OutOfLineCall(const char* procedure, const void* return_address) noexcept
        : Call(procedure, return_address) {}
    [[gnu::noinline]] ~OutOfLineCall() = default;
};

}  // namespace tern
