#include "io/shared_counters.hpp"

#include "base/lock.hpp"
#include "base/system.hpp"
#include "comm/communicator.hpp"
#include "rma/access.hpp"
#include "rma/epochs.hpp"
#include "rma/failure.hpp"

namespace tern {
namespace {

// Those far back in the queue ask seldom, so the first process is asked about as often however many wait.
constexpr Nanoseconds pause_for_each_ticket_ahead = 50'000;

}  // namespace

SharedCounters::SharedCounters(Communicator& comm)
    : window_(allocate_window(comm.rank() == 0 ? static_cast<Count>(Counter::count) * sizeof(Count) : 0, sizeof(Count),
                              nullptr, comm)) {
    lock_all(*window_, Assertions::no_check);
}

SharedCounters::SharedCounters(SharedCounters&& other) noexcept = default;

SharedCounters::~SharedCounters() = default;

void SharedCounters::start(Count pointer) {
    set_pointer(pointer);
    for (const Counter counter : {Counter::next_ticket, Counter::admitted_ticket})
        update(counter, PredefinedOp::replace, 0);
}

// Each update has been flushed, and the epoch has taken no lock.
void SharedCounters::free() {
    window_->set_epoch(Epoch::none);
    free_window(*window_);
}

void SharedCounters::abandon() { abandon_window(*window_); }

Count SharedCounters::advance_pointer(Count etypes) { return update(Counter::pointer, PredefinedOp::sum, etypes); }

void SharedCounters::set_pointer(Count position) { update(Counter::pointer, PredefinedOp::replace, position); }

void SharedCounters::lock() {
    const Count ticket = update(Counter::next_ticket, PredefinedOp::sum, 1);
    while (const Count ahead = ticket - update(Counter::admitted_ticket, PredefinedOp::sum, 0)) {
        const Unlocked unlocked;
        sleep_for(ahead * pause_for_each_ticket_ahead);
    }
}

void SharedCounters::unlock() { update(Counter::admitted_ticket, PredefinedOp::sum, 1); }

Count SharedCounters::update(Counter counter, PredefinedOp op, Count operand) {
    Count before = 0;
    const Location place{0, static_cast<Aint>(counter), 1, &predefined(Predefined::count)};
    fetch_and_op(*window_, displace(&operand, 0), displace(&before, 0), place, predefined(op));
    flush(*window_, place.rank, Completion::at_target);
    return before;
}

}  // namespace tern
