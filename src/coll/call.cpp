#include "coll/call.hpp"

#include "coll/mismatch.hpp"
#include "launch/job.hpp"
#include "protocol/quick_receive.hpp"

namespace tern::coll {

static const Plan* direct_plan_of(const Context& context, Geometry& geometry) {
    if (context.is_inter()) return nullptr;
    const Plan& plan = geometry.plan(Order::any);
    return plan.most_operands <= ShortMessages::most_sources ? &plan : nullptr;
}

ContextState::ContextState(const Context& context)
    : history(History::open(context)), geometry(context.group()), direct_plan(direct_plan_of(context, geometry)) {}

void ContextState::create(Context& context) {
    const Relocked all;  // for the table of histories
    if (!context.collective_state) context.collective_state = new ContextState(context);
}

ContextState::~ContextState() { history.close(); }

// The other forms report trouble when they complete.
void Call::consider_trouble() const {
    if (signature_.form == Form::blocking) throw Error(*obstacle_to(context_, Channel::collective, proc_null));
    if (signature_.form == Form::internal) require_unrevoked(context_);
}

void Call::copy_own(const Buffer& from, const Buffer& to) const {
    const bool too_long = from.bytes() > to.bytes();
    if (too_long || (from.bytes() < to.bytes() && has_uniform_counts(signature_.kind))) [[unlikely]]
        fail_everywhere(*this, {too_long ? ErrorClass::truncate : ErrorClass::not_same,
                                fmt::format("rank {} sends itself {} bytes, but expects {}: its send and receive "
                                            "counts must both give the size of one rank's block",
                                            rank(), from.bytes(), to.bytes())});
    copy_unless_same(from, to);
}

void Call::meet_other_size(int root, Count bytes) {
    if (!signature_.accepts_shorter || bytes > signature_.bytes) fail_for_size(*this, root, bytes);
    if (bytes < signature_.bytes) warn_of_size(*this, root, bytes);
    signature_.bytes = bytes;
}

void Transfers::copy_own(const Buffer& from, const Buffer& to) {
    try {
        call_.copy_own(from, to);
    } catch (const Error& error) {
        if (call_.is_numbered()) throw;
        fail_with(error);
    }
}

// A late rank has ended this rank's sleep. The others that it kept waiting sleep too, and would each wake only when
// their turn comes, one level after the other.
[[gnu::noinline]] void Transfers::rouse_machine() {
    constexpr int most_ranks_in_one_step = 4;
    const launch::Job& job = launch::job();
    const Geometry& geometry = call_.geometry();
    const Team local = geometry.local_ranks();
    wakeups_ = call_.context().shard().counts.wakeups;
    if (job.crowded || !(geometry.shares_memory() || geometry.placement()) || call_.size() <= most_ranks_in_one_step)
        return;
    for (int step = 1; step < local.size(); ++step) {
        const ProcessId other = call_.context().group()[local.rank_of((local.own_member() + step) % local.size())];
        engine.transport().rouse(job.local_index_of(other.rank));
    }
}

void Transfers::inspect(Request& request) {
    quiet_looks_ = 0;
    if (wakeups_ != call_.context().shard().counts.wakeups && done()) [[unlikely]]
        rouse_machine();
    if (request.status.source == any_source) return;  // no message has arrived: a send, or cancelled
    if (unlikely(is_failure(request.status.error))) return;
    const Count expected = request.buffer().bytes();
    if (request.note == call_.note_for(expected).bits && request.length == expected) [[likely]]
        return;
    was_announcement_ = any_length_ && request.note == Note::for_announcement(call_.signature()).bits;
    const bool may_be_shorter = any_length_ || !has_uniform_counts(call_.signature().kind);
    const std::uint32_t note = any_length_ ? Note::for_block(call_.signature()).bits : call_.note_for(expected).bits;
    if (request.length > expected || !may_be_shorter || (request.note != note && !was_announcement_))
        dispute(*this, request);
}

}  // namespace tern::coll
