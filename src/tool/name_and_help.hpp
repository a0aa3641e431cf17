// An entry of a table that tools show to people.
#pragma once

#include <string_view>

namespace tern::tool {

struct NameAndHelp {
    std::string_view name;
    std::string_view help;
};

}  // namespace tern::tool
