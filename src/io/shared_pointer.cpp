#include "io/shared_pointer.hpp"

#include "comm/communicator.hpp"
#include "rma/access.hpp"
#include "rma/epochs.hpp"

namespace tern {

SharedPointer::SharedPointer(Communicator& comm)
    : window_(allocate_window(comm.rank() == 0 ? sizeof(Count) : 0, 1, nullptr, comm)) {
    lock_all(*window_, Assertions::no_check);
}

SharedPointer::~SharedPointer() = default;

void SharedPointer::free() {
    unlock_all(*window_);
    free_window(*window_);
}

Count SharedPointer::advance(Count etypes) { return update(PredefinedOp::sum, etypes); }

void SharedPointer::set(Count position) { update(PredefinedOp::replace, position); }

Count SharedPointer::update(PredefinedOp op, Count operand) {
    Count before = 0;
    const Location counter{0, 0, 1, &predefined(Predefined::count)};
    fetch_and_op(*window_, displace(&operand, 0), displace(&before, 0), counter, predefined(op));
    flush(*window_, counter.rank, Completion::at_target);
    return before;
}

}  // namespace tern
