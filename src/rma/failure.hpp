// What becomes of a window that loses a member.
//
// It fails for good, in each survivor as soon as that hears of the loss: the dead rank may have held any lock, and left
// any update half done. From then on the survivor starts no access, serves no order and touches no lock table. So
// nobody waits for a live rank that has given up, and no call succeeds because of it.
//
// Others may reach a rank's memory until they have heard too. So each member votes in an agreement once its accesses
// are over: in MPI_Win_free, or in the background when the window fails.
#pragma once

#include "rma/window.hpp"

namespace tern {

// Lets a wait for a latch end when its holder may have died.
void watch_latches();

// Ends this process's use of a window that has failed or outlives losses. For the latter it waits until nobody can
// access this rank's memory. What Tern has allocated is kept until all members have left.
void leave_window(Window& window);

// The same for a window that other members may have made with success. It fails there too.
void abandon_window(Window& window);

}  // namespace tern
