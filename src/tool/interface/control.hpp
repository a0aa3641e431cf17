// Control variables, which are the settings, and enumerations. A setting can be written until MPI starts.
#pragma once

#include <vector>

#include "base/settings.hpp"
#include "datatype/predefined.hpp"
#include "tool/interface/handles.hpp"

namespace tern::tool {

// Its items have the values 0, 1, ...
struct Enumeration {
    std::string_view name;
    std::vector<std::string_view> items;
};

// Equal names give the same handle.
HandleId enumeration_named(std::string_view name, std::string_view items_separated_by_bars);
const Enumeration& enumeration_at(HandleId id);

Predefined type_of(const SettingFacts& facts);
// Zero unless the setting is a choice.
HandleId enumeration_of(const SettingFacts& facts);

using ControlHandles = Handles<Setting>;

// Gives the handle and the number of elements.
std::pair<HandleId, int> open_control(int index);
void read_control(HandleId id, void* to);
void write_control(HandleId id, const void* from);

}  // namespace tern::tool
