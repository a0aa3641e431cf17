// The categories of variables and events. The first holds the others.
#pragma once

#include <vector>

#include "tool/name_and_help.hpp"

namespace tern::tool {

enum class Category { tern, settings, messages, calls, memory };

inline constexpr NameAndHelp categories[] = {
    {"tern", "All that Tern offers"},
    {"settings", "The settings, under the names of their environment variables"},
    {"messages", "The queues, the traffic and the events of messages"},
    {"calls", "The number of calls and the time in them"},
    {"memory", "Tern's memory by purpose"},
};

// By their indices.
struct CategoryMembers {
    std::vector<int> cvars;
    std::vector<int> pvars;
    std::vector<int> events;
    std::vector<int> categories;
};

CategoryMembers members_of_category(int index);

}  // namespace tern::tool
