// A coroutine that waits for transfers. An algorithm written as a Task serves its blocking, nonblocking and
// persistent forms alike.
//
// A task starts when it is awaited, run or started, and outlives the call that made it: take arguments by value,
// and hold a Ref to each object. It is resumed by whichever thread makes progress, as far as its permits allow, and
// never while a packet is being handled.
#pragma once

#include <coroutine>
#include <exception>
#include <functional>
#include <utility>

#include "base/pool.hpp"
#include "engine/request.hpp"

namespace tern {

struct Shard;

// What a task has promised of itself and of all that it awaits.
struct Permits {
    bool in_background = false;    // it calls none of the program's code, or may do so on any thread
    bool under_one_shard = false;  // that of its transfers
};

enum class Runner : bool { program, progress_thread };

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

        // Who waits for the end: another task, a request, or a thread in run(). Without the last, it frees itself.
        std::coroutine_handle<> caller;
        Request* request = nullptr;
        std::exception_ptr exception;
        int shard_of_waiter = all_shards;
        bool is_detached = false;
        Permits permits;
    };

    Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
    ~Task() {
        if (handle_) handle_.destroy();
    }

    // Runs the task to its end, and throws what it throws.
    void run() &&;

    // Runs the task as far as it goes now. At its end the request, which is running, completes with its error.
    // With a permit for the background, the request must not be detached yet.
    void start(Request& request, Permits permits = {}) &&;

    // The same with nobody to hear of its end or its error.
    void detach(Permits permits = {}) &&;

    // Running the callee from here, and not by symmetric transfer, keeps the stack flat in unoptimised builds too.
    static bool await_ready() { return false; }
    bool await_suspend(Handle caller) const {
        handle_.promise().permits = caller.promise().permits;
        handle_.resume();
        handle_.promise().caller = caller;
        return !handle_.done();
    }
    void await_resume() const {
        if (handle_.promise().exception) std::rethrow_exception(handle_.promise().exception);
    }

    // Awaiting fork() runs the task as far as it goes now, and from then on beside the caller, until that awaits
    // join().
    auto fork() const {
        struct Awaiter : std::suspend_always {
            Handle task;
            bool await_suspend(Handle caller) const {
                task.promise().permits = caller.promise().permits;
                task.resume();
                return false;
            }
        };
        return Awaiter{{}, handle_};
    }
    auto join() const {
        struct Awaiter {
            const Task& task;
            bool await_ready() const { return task.handle_.done(); }
            void await_suspend(Handle caller) const { task.handle_.promise().caller = caller; }
            void await_resume() const { task.await_resume(); }
        };
        return Awaiter{*this};
    }

private:
    explicit Task(Handle handle) : handle_(handle) {}

    Handle handle_;
};

// The request of a nonblocking call. `target` takes its error and stays alive meanwhile.
Request& start_task(Task task, ErrorTarget& target, Permits permits = {});

// Makes an inactive request persistent. Each start runs a new task; `make_task` lives as long as the request.
Request& make_persistent_task(Request& request, std::function<Task()> make_task, Permits permits);

// A task that waits to be made ready.
struct Suspended : Link<> {
    Task::Handle handle;
    bool is_lengthy = false;  // other work gets a turn after it
};

// The caller holds the shard.
void make_ready(Shard& shard, Suspended& task);
bool resume_ready_tasks(Shard& shard, Runner runner);

// Awaiting this lets a later round of progress go on with the task.
struct NextRound : std::suspend_always, Suspended {
    void await_suspend(Task::Handle task);
};

// Has a later round of progress do, under all shards, what may not be done while a packet is being handled.
void do_soon(std::function<void()> work, Permits permits = {});

}  // namespace tern
