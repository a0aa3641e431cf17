// Waiting for and testing a program's requests, and handing it their statuses and errors.
#pragma once

#include "base/breach.hpp"
#include "kinds/request.hpp"
#include "kinds/status.hpp"
#include "p2p/point_to_point.hpp"
#include "p2p/probe.hpp"
#include "protocol/quick_receive.hpp"

namespace tern::binding {

// MPI_Wait and MPI_Test retire a complete request: it is freed, or becomes inactive. MPI_Request_get_status does not.
enum class Retire : bool { no, yes };

// A receive that a loss has interrupted counts as complete, though concluding it leaves it pending.
inline bool is_active(const Request* request) { return request && !request->is_due(); }
inline bool is_complete(const Request* request) {
    return request && (request->phase == Phase::complete || unlikely(request->is_interrupted));
}

// For any request that is not active, or none. Stores the status in `place`, and then throws the request's error.
void conclude_any_kind(const Requests& requests, Count index, const Statuses& statuses, Count place, Retire retire);

// Retires a request, and returns true, if it is the common kind that needs no more than that.
inline bool retire_plain(Request* request, const Requests& requests, Count index, const Statuses& statuses) {
    if (!request || request->has_extras) [[unlikely]]
        return false;
    statuses.set(index, request->status);
    requests.clear(index);
    if (!request->predefined()) [[likely]]
        request->destroy_without_extras();
    return true;
}

inline void wait_one(const Requests& requests, const Statuses& status) {
    Request* request = requests[0];
    if (request) wait_for(*request);
    if (!retire_plain(request, requests, 0, status)) conclude_any_kind(requests, 0, status, 0, Retire::yes);
}

// For the request of a blocking receive.
inline void finish_receive(Request& request, const Statuses& status) {
    wait_for(request);
    if (unlikely(request.is_interrupted)) give_up_interrupted(request);
    status.set(0, request.status);
    if (request.error) [[unlikely]]
        throw_and_destroy(request);
    if (!request.predefined()) request.destroy();
}

inline void receive(const Buffer& buffer, int source, int tag, Context& context, const Statuses& status) {
    Status quick;
    if (source != proc_null && !context.is_troubled() &&
        try_quick_receive(context.shard(), {context.id(Channel::user), source, tag}, buffer, quick)) [[likely]]
        return status.set(0, quick);
    finish_receive(post_user_receive(buffer, source, tag, context), status);
}

inline void finish_exchange(const Exchange& exchange, const Statuses& status) {
    if (exchange.send) return finish_receive(exchange.post_receive(), status);
    receive(exchange.in, exchange.source, exchange.tag, exchange.context, status);
}

bool test_one(const Requests& requests, const Statuses& status, Retire retire);

void wait_all(Requests requests, Statuses statuses);
bool test_all(const Requests& requests, const Statuses& statuses, Retire retire);

// The index of the first complete request. Otherwise -1 if some are active, or else `undefined`.
inline int first_complete(const Requests& requests) {
    int result = undefined;
    for (int index = 0; index < requests.size(); ++index) {
        const Request* request = requests[index];
        if (is_complete(request)) return index;
        if (is_active(request)) result = -1;
    }
    return result;
}

inline int await_first_complete(const Requests& requests, Blocking blocking) {
    int index = -1;
    const auto found = [&] { return (index = first_complete(requests)) != -1; };
    blocking == Blocking::yes ? wait_until(found) : void(poll_until(found));
    return index;
}

void conclude_chosen(const Requests& requests, std::span<const int> indices, const Statuses& statuses, Retire retire);

// Tells whether the call succeeded: a request was complete, or none was active and `index` is undefined.
bool complete_any(const Requests& requests, int& index, const Statuses& status, Blocking blocking, Retire retire);

// The count is written through, since it must be valid when MPI_ERR_IN_STATUS is thrown.
void complete_some(const Requests& requests, int* count, int* indices, const Statuses& statuses, Blocking blocking,
                   Retire retire);

void start_all(const Requests& requests);
void free_request(const Requests& requests);

// A test throws only when its requests are complete, or one is interrupted.
template <class Test>
void set_flag(int* flag, Test test) try {
    *required(flag, "flag") = 1;
    *flag = test();
} catch (const Error& error) {
    if (error.error_class() == ErrorClass::proc_failed_pending) *flag = 0;
    throw;
}

[[gnu::cold]] bool any_incomplete(const Requests& requests);

// Like MPI_Waitall, a test of all reports a death or a revocation while other requests are still pending.
template <class Test>
void set_flag_of_all(int* flag, const Requests& requests, Test test) try {
    set_flag(flag, test);
} catch (const Error& error) {
    if (error.error_class() == ErrorClass::in_status) *flag = !any_incomplete(requests);
    throw;
}

// Starts the receive of a matched message, frees its handle, and goes on under the receive's shard.
Request& receive_matched(const Buffer& buffer, MPI_Message* handle, Blocking blocking);

inline void set_bytes(MPI_Status* status, Count bytes) {
    if (status == MPI_STATUS_IGNORE) return tolerate_breach(ErrorClass::arg, "status cannot be MPI_STATUS_IGNORE here");
    set_hidden_fields(*status, bytes, cancelled_in(required_status(status)));
}
inline void set_cancelled(MPI_Status& status, bool flag) { set_hidden_fields(status, bytes_in(status), flag); }

// These store the status of what a probe found, and tell whether it found anything.
inline bool report_probe(const std::optional<Status>& found, const Statuses& status) {
    if (!found) return false;
    status.set(0, *found);
    if (found->source != proc_null) status.set_success_in(Abi::mpich);
    return true;
}
inline bool report_probe(const Ref<MatchedMessage>& found, const Statuses& status) {
    return found && report_probe(found->status(), status);
}

}  // namespace tern::binding
