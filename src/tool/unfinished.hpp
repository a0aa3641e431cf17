// What is said, without --check, at the end of a job: one line if it has left messages unreceived, and one if it has
// left requests incomplete.
#pragma once

#include "p2p/context.hpp"

namespace tern::tool {

// From now on, the messages that go with a freed communicator count too.
void count_discarded_messages();

// All ranks of `world` call this together, after a barrier. Without a world each speaks for itself.
void warn_of_unfinished_work(Context* world);

}  // namespace tern::tool
