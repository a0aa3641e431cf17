// Carries out other ranks' orders on this process's windows. Whichever thread makes progress does the work.
#pragma once

#include <vector>

#include "rma/lock_table.hpp"
#include "rma/order.hpp"

namespace tern {

class Window;

// What a target remembers of one origin.
struct OriginState {
    std::vector<std::byte> description;
    Ref<Datatype> types[type_slots];
    Fault fault;
};

// For a window that can get orders. It counts as pending work for the progress thread.
void start_serving(Window& window);
// Does nothing unless the window is served.
void stop_serving(Window& window);

// Tells a waiter that it has got its lock. Null if the message has left already.
Request* announce_grant(const Window& window, const Applicant& waiter);

}  // namespace tern
