#include "kinds/completion.hpp"

namespace tern::binding {
namespace {

Request& required_request(const Requests& requests, Count index) {
    Request* request = requests[index];
    if (!request) fail(ErrorClass::request, "the request is MPI_REQUEST_NULL");
    return *request;
}

// The standard's empty status includes the error field, which other statuses leave alone. Open MPI's does not.
void set_empty_status(const Statuses& statuses, Count place) {
    statuses.set(place, {});
    if (this_abi != Abi::openmpi) statuses.set_success(place);
}

// Runs an operation's hook, whose failure becomes the request's.
void run_hook(Request& request, void (Operation::*hook)(Request&)) {
    try {
        if (request.operation) (*request.operation.*hook)(request);
    } catch (const Error& error) {
        request.set_error(error);
    }
}

// When a call that completes several requests sets the error fields.
enum class ErrorFields : bool { after_failure, always };

constexpr auto fields_of_wait_all = this_abi == Abi::standard ? ErrorFields::after_failure : ErrorFields::always;
constexpr auto fields_of_others = this_abi == Abi::openmpi ? ErrorFields::always : ErrorFields::after_failure;

// Concludes several requests.
class Conclusion {
public:
    Conclusion(const Requests& requests, const Statuses& statuses, Retire retire, ErrorFields fields)
        : requests_(requests), statuses_(statuses), retire_(retire), fields_(fields) {}

    bool has_errors() const { return has_errors_; }

    // Places must come in rising order. An active request may be added only if another fails.
    void add(Count index, Count place) {
        const Request* request = requests_[index];
        if (is_active(request)) return set_error(place, ErrorClass::pending);
        const Ref<ErrorTarget> target = request ? request->target : nullptr;
        try {
            conclude(index, place);
        } catch (const Error& error) {
            set_error(place, error.error_class());
            if (failure_) return;
            failure_.emplace(ErrorClass::in_status, fmt::format("request {}: {}", index, error.what()));
            target_ = target;
        }
    }

    void throw_failure() const {
        if (!has_errors_) return;
        if (!failure_) fail(ErrorClass::in_status, "a rank has died, and some of the requests are still pending");
        if (target_) target_->raise(*failure_);
        throw Error(*failure_);
    }

private:
    void conclude(Count index, Count place) {
        conclude_any_kind(requests_, index, statuses_, place, retire_);
        if (has_errors_ || fields_ == ErrorFields::always) statuses_.set_success(place);
    }

    void set_error(Count place, ErrorClass error) {
        statuses_.set_error(place, error);
        if (std::exchange(has_errors_, true)) return;
        while (place > 0) statuses_.set_success(--place);
    }

    const Requests& requests_;
    const Statuses& statuses_;
    Retire retire_;
    ErrorFields fields_;
    bool has_errors_ = false;
    std::optional<Error> failure_;
    Ref<ErrorTarget> target_;
};

// Whether a death or a revocation has failed or interrupted it. It may not be complete yet.
bool is_stricken(const Request* request) {
    return request && (request->is_interrupted || (request->error && is_failure(request->status.error)));
}

[[gnu::noinline, gnu::cold]] bool any_stricken_is_due(const Requests& requests) {
    for (Count index = 0; index < requests.size(); ++index)
        if (is_stricken(requests[index]) && requests[index]->is_due()) return true;
    return false;
}

// Waits for the requests of one call in turn. It stops when a death or a revocation has failed any of them, since the
// ranks that the others wait for may have turned to recovery.
class WaitForEach {
public:
    explicit WaitForEach(const Requests& requests) : requests_(requests) {}

    // Tells whether the request is due.
    [[gnu::noinline, gnu::flatten]] bool operator()(const Request& request) {
        wait_until([&] { return request.is_due() || (unlikely(seen_ != Request::failures_so_far()) && any_failed()); },
                   &request.envelope);
        return request.is_due();
    }

private:
    [[gnu::noinline, gnu::cold]] bool any_failed() {
        const Count now = Request::failures_so_far();
        bool is_undecided = false;
        for (Count index = 0; index < requests_.size(); ++index) {
            const Request* request = requests_[index];
            if (!is_stricken(request)) continue;
            if (request->is_due()) return true;
            is_undecided = true;
        }
        if (!is_undecided) seen_ = now;
        return false;
    }

    Requests requests_;
    Count seen_ = 0;
};

// After a failure nothing more is waited for, since the other requests may depend on the one that failed.
[[gnu::noinline]] void wait_for_rest(const Requests requests, const Statuses statuses, Count first) {
    Conclusion conclusion(requests, statuses, Retire::yes, fields_of_wait_all);
    WaitForEach wait(requests);
    for (Count index = first; index < requests.size(); ++index) {
        if (const Request* request = requests[index]; is_active(request))
            conclusion.has_errors() ? poll_until([request] { return request->is_due(); }) : wait(*request);
        conclusion.add(index, index);
    }
    conclusion.throw_failure();
}

}  // namespace

void conclude_any_kind(const Requests& requests, Count index, const Statuses& statuses, Count place, Retire retire) {
    Request* request = requests[index];
    if (!is_complete(request)) return set_empty_status(statuses, place);
    if (unlikely(request->is_interrupted)) request->raise(interruption(ErrorClass::proc_failed_pending));
    engine.tell_observers(&TransferObserver::concluding, *request);
    run_hook(*request, &Operation::report);
    if (request->follower) request->follower->report(*request);
    statuses.set(place, request->status);
    if (retire == Retire::no) {
        if (request->error) request->raise(*request->error);
        return;
    }
    if (request->predefined()) return requests.clear(index);  // all shards share it, so nothing may write to it

    if (!request->persistent) run_hook(*request, &Operation::dismiss);
    const std::unique_ptr<Error> error = std::move(request->error);
    const Ref<ErrorTarget> target = request->target;
    if (request->persistent) {
        request->phase = Phase::inactive;
    } else {
        requests.clear(index);
        request->detach();
    }
    if (error && target) target->raise(*error);
    if (error) throw Error(*error);
}

bool test_one(const Requests& requests, const Statuses& status, Retire retire) {
    Request* request = requests[0];
    if (!poll_until([request] { return !is_active(request); })) return false;
    if (retire == Retire::no || !retire_plain(request, requests, 0, status))
        conclude_any_kind(requests, 0, status, 0, retire);
    return true;
}

// The views are copies so that they stay in registers.
void wait_all(const Requests requests, const Statuses statuses) {
    WaitForEach wait(requests);
    for (Count index = 0; index < requests.size(); ++index) {
        if (fields_of_wait_all == ErrorFields::always) statuses.set_success(index);
        if (requests.is_sent(index)) {
            statuses.set(index, {});
            requests.clear(index);
            continue;
        }
        Request* request = requests[index];
        const bool is_due = likely(!request || !request->active()) || wait(*request);
        if (!is_due || !retire_plain(request, requests, index, statuses)) [[unlikely]]
            return wait_for_rest(requests, statuses, index);
    }
}

bool test_all(const Requests& requests, const Statuses& statuses, Retire retire) {
    Count finished = 0;
    const auto all_finished = [&] {
        while (finished < requests.size() && !is_active(requests[finished])) ++finished;
        return finished == requests.size();
    };
    if (!poll_until(all_finished) && (likely(Request::failures_so_far() == 0) || !any_stricken_is_due(requests)))
        return false;
    Conclusion conclusion(requests, statuses, retire, fields_of_others);
    for (Count index = 0; index < requests.size(); ++index) conclusion.add(index, index);
    conclusion.throw_failure();
    return true;
}

bool any_incomplete(const Requests& requests) {
    for (Count index = 0; index < requests.size(); ++index)
        if (requests[index] && requests[index]->active()) return true;
    return false;
}

bool complete_any(const Requests& requests, int& index, const Statuses& status, Blocking blocking, Retire retire) {
    const int found = await_first_complete(requests, blocking);
    index = found >= 0 ? found : MPI_UNDEFINED;
    if (found >= 0) conclude_any_kind(requests, found, status, 0, retire);
    if (found == undefined) set_empty_status(status, 0);
    return found != -1;
}

void complete_some(const Requests& requests, int* count, int* indices, const Statuses& statuses, Blocking blocking,
                   Retire retire) {
    required(count, "outcount");
    required_array(indices, requests.size(), "array_of_indices");
    catch_up();  // each call looks at every request, so it should find many
    const int first = await_first_complete(requests, blocking);
    *count = first == undefined ? MPI_UNDEFINED : 0;
    if (first < 0) return;
    Conclusion conclusion(requests, statuses, retire, fields_of_others);
    for (int index = first; index < requests.size(); ++index) {
        if (!is_complete(requests[index])) continue;
        indices[*count] = index;
        conclusion.add(index, (*count)++);
    }
    conclusion.throw_failure();
}

void conclude_chosen(const Requests& requests, std::span<const int> indices, const Statuses& statuses, Retire retire) {
    Conclusion conclusion(requests, statuses, retire, fields_of_others);
    for (Count place = 0; place < std::ssize(indices); ++place) conclusion.add(indices[place], place);
    conclusion.throw_failure();
}

Request& receive_matched(const Buffer& buffer, MPI_Message* handle, Blocking blocking) {
    MatchedMessage& message = object<MatchedMessage>(*required(handle, "message"), "message");
    Request& request = message.receive(buffer);
    if (!message.predefined()) message.close_handle();
    *handle = MPI_MESSAGE_NULL;
    if (blocking == Blocking::no && request.active()) continue_receive_in_background(request);
    core_lock.switch_to(request.pool().index());
    return request;
}

void start_all(const Requests& requests) {
    for (Count index = 0; index < requests.size(); ++index) start(required_request(requests, index));
}

void free_request(const Requests& requests) {
    Request& request = required_request(requests, 0);
    if (request.predefined()) return requests.clear(0);
    engine.tell_observers(&TransferObserver::concluding, request);
    request.error.reset();
    run_hook(request, &Operation::dismiss);
    const std::unique_ptr<Error> error = std::move(request.error);
    requests.clear(0);
    request.detach();
    if (error) throw Error(*error);
}

}  // namespace tern::binding
