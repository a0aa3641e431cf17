// The thread that makes progress while the program computes outside MPI. It exists only while somebody needs it.
//
// As long as the program's own threads make progress, it only glances at a counter now and then: it takes no lock,
// and senders need not wake it. Otherwise it sleeps on the doorbell, and works when that rings.
#pragma once

namespace tern {

// These nest. The second lets go of the lock while the thread ends.
void hire_stand_in();
void dismiss_stand_in();

// Ends the thread, however often it was hired.
void stop_stand_in();

// Another thread can find this true only while the stand-in runs a callback of the program's.
bool stand_in_is_working();

}  // namespace tern
