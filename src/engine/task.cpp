#include "engine/task.hpp"

#include "engine/waiter.hpp"

namespace tern {
namespace {

class RepeatedTask final : public Operation {
public:
    RepeatedTask(std::function<Task()> make_task, Permits permits)
        : make_task_(std::move(make_task)), permits_(permits) {}
    void start(Request& request) override { make_task_().start(request, permits_); }

private:
    std::function<Task()> make_task_;
    Permits permits_;
};

Task in_next_round(std::function<void()> work) {
    NextRound next_round{};
    co_await next_round;
    work();
}

void record_exception(Request& request, const std::exception_ptr& exception) {
    try {
        std::rethrow_exception(exception);
    } catch (const Error& error) {
        request.set_error(error);
    } catch (const std::bad_alloc&) {
        request.set_error({ErrorClass::no_mem, "out of memory"});
    }
}

}  // namespace

std::coroutine_handle<> Task::Ending::await_suspend(Handle handle) noexcept {
    promise_type& promise = handle.promise();
    if (promise.caller) return promise.caller;
    if (Request* request = promise.request) {
        if (promise.exception) record_exception(*request, promise.exception);
        handle.destroy();
        request->complete();
    } else if (promise.is_detached) {
        handle.destroy();
    } else {
        signal_waiters(promise.shard_of_waiter);
    }
    return std::noop_coroutine();
}

void Task::run() && {
    promise_type& promise = handle_.promise();
    promise.shard_of_waiter = core_lock.held();
    promise.permits.under_one_shard = promise.shard_of_waiter != all_shards;
    handle_.resume();
    wait_until([this] { return handle_.done(); });
    await_resume();
}

void Task::start(Request& request, Permits permits) && {
    handle_.promise().request = &request;
    handle_.promise().permits = permits;
    std::exchange(handle_, {}).resume();
    if (permits.in_background) request.continue_in_background();
}

void Task::detach(Permits permits) && {
    handle_.promise().is_detached = true;
    handle_.promise().permits = permits;
    std::exchange(handle_, {}).resume();
}

Request& start_task(Task task, ErrorTarget& target, Permits permits) {
    Request& request = Request::create_for(target, Phase::running);
    std::move(task).start(request, permits);
    return request;
}

Request& make_persistent_task(Request& request, std::function<Task()> make_task, Permits permits) {
    request.persistent = true;
    request.set_operation(std::make_unique<RepeatedTask>(std::move(make_task), permits));
    return request;
}

void make_ready(Shard& shard, Suspended& task) {
    assert(core_lock.holds(shard.index()));
    shard.ready_tasks.push_back(task);
    signal_waiters(shard.index());
}

bool resume_ready_tasks(Shard& shard, Runner runner) {
    for (bool any = false;; any = true) {
        Suspended* task = runner == Runner::program ? shard.tasks_for_program.pop_front() : nullptr;
        if (!task) task = shard.ready_tasks.pop_front();
        if (!task) return any;
        const Task::Handle handle = task->handle;
        const Permits permits = handle.promise().permits;
        const bool is_lengthy = task->is_lengthy;
        if (runner == Runner::progress_thread && !permits.in_background) {
            shard.tasks_for_program.push_back(*task);
            continue;
        }
        if (runner == Runner::progress_thread) engine.background.note_step();
        const Relocked scope(permits.under_one_shard ? core_lock.held() : all_shards);
        handle.resume();
        if (is_lengthy) return true;
    }
}

void NextRound::await_suspend(Task::Handle task) {
    handle = task;
    make_ready(engine.current_shard(), *this);
}

void do_soon(std::function<void()> work, Permits permits) { in_next_round(std::move(work)).detach(permits); }

}  // namespace tern
