// Works out what a sleeping or polling thread waits for, from the pending requests and the unexpected messages.
#pragma once

#include "engine/envelope.hpp"
#include "survey/rank_state.hpp"

namespace tern::tool {

// `subject` is the Waiter's, and `thread` the thread pointer.
survey::RankState describe_wait(const char* procedure, const Envelope* subject, const void* thread);

}  // namespace tern::tool
