// Every setting, in one table. A setting is an environment variable, read and checked when it is first needed.
#pragma once

#include <span>
#include <string_view>

#include "base/types.hpp"

namespace tern {

// In the order of the table in settings.cpp.
enum class Setting { initial_error_handler, transport, interface, deadlock, summary, check, trace, heap };

struct SettingFacts {
    enum class Type { choice, number, text };

    std::string_view name;
    Type type;
    std::string_view default_value;
    std::string_view help;
    std::string_view choices = {};  // separated by '|'
    Count least = 0;                // of a number, which may end in K, M or G
    Count most = 0;
};

std::span<const SettingFacts> all_settings();

// A number, or the index of a choice. Throws if the variable holds something else.
Count setting(Setting which);
std::string_view setting_text(Setting which);

// Takes the place of the variable from now on. Throws if the setting cannot have the value.
void override_setting(Setting which, std::string_view text);

}  // namespace tern
