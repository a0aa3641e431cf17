// The sessions model: sessions that the program starts and ends itself, and the process sets that they offer.
// An info may be null.
#pragma once

#include <array>

#include "base/info.hpp"
#include "comm/session.hpp"
#include "p2p/group.hpp"

namespace tern {

inline constexpr std::array<std::string_view, 2> process_sets{"mpi://WORLD", "mpi://SELF"};

Ref<Session> start_session(const Info* info, ErrorHandler& handler);
Ref<Info> describe_session(const Session& session);

std::string_view process_set_at(int index);
// Null if there is no such set.
Ref<Group> find_process_set(std::string_view name);
Ref<Info> describe_process_set(std::string_view name);
Ref<Group> group_of_process_set(Session& session, std::string_view name);

}  // namespace tern
