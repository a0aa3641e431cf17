#include "tool/trace/tracer.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <ctime>

#include "base/call.hpp"
#include "base/settings.hpp"
#include "coll/observer.hpp"
#include "comm/recovery/recovery.hpp"
#include "engine/engine.hpp"
#include "launch/client.hpp"
#include "launch/job.hpp"
#include "launch/machine.hpp"
#include "launch/spawn.hpp"
#include "rma/access.hpp"
#include "tool/contexts.hpp"
#include "tool/trace/call_sites.hpp"
#include "tool/trace/clock.hpp"
#include "tool/trace/log_file.hpp"

namespace tern::tool {
namespace {

namespace event_log = survey::event_log;
using EventKind = event_log::Kind;

// Finding the program's line behind a binding takes a few microseconds, so only calls that have waited pay for it.
constexpr Nanoseconds shortest_call_to_unwind = 20'000;

// The calls under way, each at the number that the log gives its thread. A thread_local would cost a function call.
class OpenCalls {
public:
    struct Call {
        const void* thread = nullptr;
        bool through_binding = false;
    };

    // Outside a call it is a number that has no call either.
    std::size_t number() const {
        const std::size_t own = number_of(ThisSystem::thread());
        return likely(own < calls_.size()) ? own : number_of(nullptr);
    }
    std::size_t open(bool through_binding) {
        const std::size_t number = number_of(nullptr);
        if (number == calls_.size()) calls_.emplace_back();
        calls_[number] = {ThisSystem::thread(), through_binding};
        return number;
    }
    // Gives one without a thread if the call began before the trace.
    Call close(std::size_t number) { return number < calls_.size() ? std::exchange(calls_[number], {}) : Call{}; }

private:
    std::size_t number_of(const void* thread) const {
        std::size_t number = 0;
        for (const Call& call : calls_) {
            if (call.thread == thread) break;
            ++number;
        }
        return number;
    }

    std::vector<Call> calls_;
};

class Tracer final : public CallObserver, public TransferObserver, public AccessObserver, public coll::MeetingObserver {
public:
    explicit Tracer(const std::string& directory)
        : file_(event_log::path_in(directory, launch::job().rank), preamble()) {}

    Count memory() const { return sizeof *this + file_.window_size(); }

    void log_clock(const ClockReading& reading) { file_.append(EventKind::clock, reading.own, reading.behind_rank_0); }

private:
    // Contexts are numbered by their place in a small table. One that is pushed out is defined again when it returns,
    // so memory does not grow with the communicators that a program goes through.
    struct KnownContext {
        int rank_of(ProcessId peer) const { return likely(first >= 0) ? peer.rank - first : group->rank_of(peer); }

        ContextId id = 0;
        Ref<Group> group;
        int first = -1;  // if the ranks are consecutive
    };
    static constexpr int context_bits = 10;

    static event_log::Preamble preamble() {
        const launch::Job& job = launch::job();
        timespec calendar{};
        clock_gettime(CLOCK_REALTIME, &calendar);
        event_log::Preamble preamble{
            .job = job.id,
            .size = job.size,
            .calendar_offset = calendar.tv_sec * 1'000'000'000 + calendar.tv_nsec - monotonic_time(),
            .rank = job.rank,
            .machine = job.machine};
        launch::host_name().copy(preamble.host, sizeof preamble.host - 1);
        return preamble;
    }

    void call_began(const CallRecord& call) override {
        const CallSites::Site site = sites_.find(call.procedure, call.return_address);
        file_.append(EventKind::enter, calls_.open(site.is_inside_mpi), site.number, advance_to(call.began));
    }

    void call_ended(const CallRecord& call, Nanoseconds now) override {
        const std::size_t thread = calls_.number();
        const OpenCalls::Call ended = calls_.close(thread);
        if (!ended.thread) return;
        if (ended.through_binding && now - call.began >= shortest_call_to_unwind) [[unlikely]]
            file_.append(EventKind::caller, thread, sites_.find_behind_binding(call).number);
        file_.append(EventKind::leave, thread, advance_to(now));
    }

    void sending(Request& send) override {
        if (channel_of(send.envelope) != Channel::user) return;
        send.has_extras = true;  // so that its conclusion is told
        log_with_peer(EventKind::send, context_id_of(send.envelope), send.peer->process, send.length, send.envelope.tag,
                      send.slot());
    }

    void receiving(Request& receive) override {
        if (channel_of(receive.envelope) == Channel::user)
            file_.append(EventKind::post, calls_.number(), receive.slot());
    }

    void matched(Request& receive, const Arrival& message) override {
        if (channel_of(message.envelope) != Channel::user) return;
        if (receive.phase == Phase::filling) [[unlikely]] {  // after a matched probe, which posts nothing
            receive.has_extras = true;
            file_.append(EventKind::post, calls_.number(), receive.slot());
        }
        log_with_peer(EventKind::receive, context_id_of(message.envelope), message.sender, message.length,
                      message.envelope.tag, receive.slot());
    }

    void handing_over(Request& request) override {
        request.has_extras = true;
        file_.append(EventKind::hand_over, calls_.number(), request.slot());
    }

    void concluding(Request& request) override {
        const bool failed = request.error && is_failure(request.error->error_class());
        const bool cancelled = request.phase == Phase::complete && (request.status.cancelled || failed);
        file_.append(cancelled ? EventKind::cancel : EventKind::conclude, calls_.number(), request.slot());
    }

    void accessing(const Window& window, AccessKind access, int target, Count bytes) override {
        const EventKind kind = access == AccessKind::put   ? EventKind::put
                               : access == AccessKind::get ? EventKind::get
                                                           : EventKind::accumulate;
        log_with_peer(kind, window.id(), window.group()[target], bytes);
    }

    void meeting(const Context& context, int root, Count bytes) override {
        if (context.is_inter()) return;
        const std::uint32_t number = number_of(context.id());
        if (contexts_[number].group.get() == &context.group())
            file_.append(EventKind::collective, calls_.number(), number, root + 1, std::max<Count>(bytes, 0));
    }

    // A process of another job has no place in the trace.
    void log_with_peer(EventKind kind, ContextId context, ProcessId peer, auto... rest) {
        const std::uint32_t number = number_of(context);
        if (peer.job == job_) file_.append(kind, calls_.number(), number, contexts_[number].rank_of(peer), rest...);
    }

    Nanoseconds advance_to(Nanoseconds time) {
        const Nanoseconds elapsed = std::max<Nanoseconds>(time - time_, 0);
        time_ += elapsed;
        return elapsed;
    }

    std::uint32_t number_of(ContextId id) {
        const auto number = static_cast<std::uint32_t>(id * 0x9e3779b97f4a7c15 >> (64 - context_bits));
        if (contexts_[number].id != id) [[unlikely]]
            define_context(number, id);
        return number;
    }

    // Peers are counted in the whole job for a context that is between two groups, reaches beyond the job or has ended.
    [[gnu::noinline]] void define_context(std::uint32_t number, ContextId id) {
        contexts_[number].id = id;
        const Context* context = Context::all.last();
        while (context && context->id() != id) context = Context::All::before(*context);
        Ref<Group> group = context && !context->is_inter() ? &context->group() : nullptr;
        std::vector<int> ranks;
        for (int rank = 0; group && rank < (group->is_range() ? 1 : group->size()); ++rank) {
            ranks.push_back((*group)[rank].rank);
            if ((*group)[rank].job != job_) group = nullptr;
        }
        if (!group) {
            group = Group::range({job_, 0}, launch::job().size);
            id = ~id;
        }

        const std::string name = context ? context->name : "";
        const event_log::Membership membership{id, group->size(), (*group)[0].rank,
                                               group->is_range() ? group->stride() : 0, static_cast<int>(name.size())};
        std::string bytes(reinterpret_cast<const char*>(&membership), sizeof membership);
        bytes += name;
        if (!group->is_range()) bytes.append(reinterpret_cast<const char*>(ranks.data()), ranks.size() * sizeof(int));
        file_.append_with_text(EventKind::context, bytes, number);
        contexts_[number].first = membership.stride == 1 ? membership.first : -1;
        contexts_[number].group = std::move(group);
    }

    LogFile file_;
    Nanoseconds time_ = 0;
    std::uint32_t job_ = launch::job().id;
    OpenCalls calls_;
    CallSites sites_{file_};
    KnownContext contexts_[1 << context_bits];
};

constinit Tracer* tracer = nullptr;
constinit bool tracing_has_started = false;

}  // namespace

void start_tracing() {
    if (!launch::parent_port().empty() || std::exchange(tracing_has_started, true)) return;
    const ErrnoKeeper keeper;
    const std::string directory(setting_text(Setting::trace));
    try {
        if (access(event_log::anchor_in(directory).c_str(), F_OK) == 0)
            fail(ErrorClass::io, "{} holds a trace already", directory);
        mkdir(directory.c_str(), 0777);
        tracer = new Tracer(directory);
        observe_calls(*tracer);
        engine.observe_transfers(*tracer);
        access_observer = tracer;
        coll::meeting_observer = tracer;
    } catch (const Error& error) {
        launch::print_message(fmt::format("tern: rank {} is not traced: {}", launch::job().rank, error.what()));
    }
    watch_for_losses();  // or a rank that dies now would be waited for
    align_trace_clocks(*make<Context>(job_context_id(), Group::range({launch::job().id, 0}, launch::job().size)));
}

void align_trace_clocks(const Context& among) {
    if (!tracing_has_started) return;
    const std::optional<ClockReading> reading = compare_clocks(among);
    if (reading && tracer) tracer->log_clock(*reading);
}

Count trace_memory() { return tracer ? tracer->memory() : 0; }

}  // namespace tern::tool
