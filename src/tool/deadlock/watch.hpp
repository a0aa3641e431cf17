// What a rank does between the naps of a long wait, or while it polls in vain: it posts its status and takes part in
// snapshots.
#pragma once

namespace tern::tool {

// Fills the engine's hooks, which only long waits and polls call.
void install_deadlock_watch();

}  // namespace tern::tool
