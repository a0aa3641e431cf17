// Communicators made from groups alone. With no parent to talk on, the members meet in a context whose id each of
// them derives from the group and the tag. Only the new id travels there, so a tag may be used again.
#pragma once

#include "comm/communicator.hpp"

namespace tern {

// Both give null for an empty group. `info` may be null.
Ref<Communicator> create_from_group(Group& group, std::string_view tag, const Info* info, ErrorHandler& handler);

// `remote` and `remote_leader` count only at the local leader.
Ref<Communicator> create_from_groups(Group& local, int local_leader, const Group* remote, int remote_leader,
                                     std::string_view tag, const Info* info, ErrorHandler& handler);

}  // namespace tern
