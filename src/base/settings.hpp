// Every setting, in one table. A setting is an environment variable, read and checked when it is first needed.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/types.hpp"

namespace tern {

// In the order of the table in settings.cpp.
enum class Setting {
    initial_error_handler,
    transport,
    interface,
    deadlock,
    summary,
    check,
    trace,
    record,
    replay,
    heap,
    crowded,
    memory_kinds
};

struct SettingFacts {
    std::string_view name;
    std::string_view default_value;
    std::string_view help;
    std::string_view choices = {};  // separated by '|'; without any, the value is free text

    bool is_text() const { return choices.empty(); }
};

std::span<const SettingFacts> all_settings();

// The index of a choice. Throws if the variable holds something else.
Count setting(Setting which);
std::string_view setting_text(Setting which);

// Takes the place of the variable from now on. Throws if the setting cannot have the value.
void override_setting(Setting which, std::string_view text);

// Judges one "NAME=value" of an environment. Throws if it gives a setting a bad value. Returns a warning if the name
// looks like one of Tern's but is none, and else nothing.
std::string review_variable(std::string_view assignment);

}  // namespace tern
