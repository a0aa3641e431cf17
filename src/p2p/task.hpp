// A coroutine that waits for transfers. An algorithm written as a Task serves its blocking, nonblocking and
// persistent forms alike.
//
// A task starts when it is awaited, run or started, and outlives the call that made it: take arguments by value,
// and hold a Ref to each object. Any thread's progress may resume it, always under the lock.
#pragma once

#include <coroutine>
#include <exception>
#include <functional>
#include <utility>

#include "base/pool.hpp"
#include "p2p/request.hpp"

namespace tern {

class [[nodiscard]] Task {
public:
    struct promise_type;
    using Handle = std::coroutine_handle<promise_type>;

    struct Ending : std::suspend_always {
        static std::coroutine_handle<> await_suspend(Handle handle) noexcept;
    };

    struct promise_type : Pooled {
        Task get_return_object() { return Task(Handle::from_promise(*this)); }
        static std::suspend_always initial_suspend() noexcept { return {}; }
        static Ending final_suspend() noexcept { return {}; }
        static void return_void() {}
        void unhandled_exception() { exception = std::current_exception(); }

        // Who waits for the end: another task, or a request, which then owns the frame.
        std::coroutine_handle<> caller;
        Request* request = nullptr;
        std::exception_ptr exception;
    };

    Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
    ~Task() {
        if (handle_) handle_.destroy();
    }

    // Runs the task to its end, and throws what it throws.
    void run() &&;

    // Runs the task as far as it goes now. At its end the request, which is running, completes with its error.
    void start(Request& request) &&;

    // Running the callee from here, and not by symmetric transfer, keeps the stack flat in unoptimised builds too.
    bool await_ready() const {
        handle_.resume();
        return handle_.done();
    }
    void await_suspend(std::coroutine_handle<> caller) const { handle_.promise().caller = caller; }
    void await_resume() const {
        if (handle_.promise().exception) std::rethrow_exception(handle_.promise().exception);
    }

private:
    explicit Task(Handle handle) : handle_(handle) {}

    Handle handle_;
};

// The request of a nonblocking call. `target` takes its error and stays alive meanwhile.
Request& start_task(Task task, ErrorTarget& target);

// An inactive persistent request. Each start runs a new task; `make_task` lives as long as the request.
Request& make_persistent_task(std::function<Task()> make_task, ErrorTarget& target);

// A suspended task. Tasks are resumed from this list, never while a packet is being handled.
struct Suspended : Link<> {
    std::coroutine_handle<> handle;
};
constinit inline List<Suspended> ready_tasks;
bool resume_ready_tasks();

}  // namespace tern
