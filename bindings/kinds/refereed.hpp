// What the table's `refereed` functions become under mpiexec --record and --replay. Each settles its outcome with the
// referee before it concludes a request, as that may throw or call the program.
#pragma once

#include "kinds/completion.hpp"
#include "tool/replay/referee.hpp"

namespace tern {
class Window;
}

namespace tern::binding::refereed {

bool test_one(const Requests& requests, const Statuses& status, Retire retire);
bool test_all(const Requests& requests, const Statuses& statuses, Retire retire);
bool complete_any(const Requests& requests, int& index, const Statuses& status, Blocking blocking, Retire retire);
void complete_some(const Requests& requests, int* count, int* indices, const Statuses& statuses, Blocking blocking,
                   Retire retire);
void cancel(Request& request);

std::optional<Status> probe(int source, int tag, Context& context, Blocking blocking);
Ref<MatchedMessage> matched_probe(int source, int tag, Context& context, Blocking blocking);

bool parrived(Request* request, int partition);
bool test_origins(Window& window);

}  // namespace tern::binding::refereed
