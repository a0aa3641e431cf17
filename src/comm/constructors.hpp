// Communicators made from a communicator. A process that is left out gets null. An info may be null.
#pragma once

#include "comm/communicator.hpp"
#include "engine/request.hpp"

namespace tern {

// A duplicate has the original's topology and copies of its attributes, but only the hints of `info`.
Ref<Communicator> duplicate(Communicator& comm, const Info* info = nullptr);
// `copy` is set at once, and can be used when the request is complete.
Request& start_duplicate(Communicator& comm, const Info* info, Ref<Communicator>& copy);

// `color` may be `undefined`.
Ref<Communicator> split(Communicator& comm, int color, int key);

// The same with the wider colors that the library makes up.
using Color = std::int64_t;
inline constexpr Color no_color = undefined;
Ref<Communicator> split_by_color(Communicator& comm, Color color, int key);

// Collective over `comm`. On an intracommunicator, processes may name different groups if those are disjoint.
Ref<Communicator> create(Communicator& comm, Group& group);
// The same where all name one group, which lies within an intracommunicator.
Ref<Communicator> create_common(Communicator& comm, Group& group);
// The same for the first `count` ranks.
Ref<Group> first_members(Communicator& comm, int count);
Ref<Communicator> create_from_first(Communicator& comm, int count);
// Collective over the group alone.
Ref<Communicator> create_group(Communicator& comm, Group& group, int tag);

}  // namespace tern
