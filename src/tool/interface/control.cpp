#include "tool/interface/control.hpp"

#include <cstring>

#include "launch/text.hpp"
#include "p2p/engine.hpp"

namespace tern::tool {
namespace {

constexpr int text_capacity = 256;

using Enumerations = Handles<Enumeration>;

const SettingFacts& facts_of_setting(Setting which) { return all_settings()[static_cast<int>(which)]; }

template <class Value>
Value value_at(const void* address) {
    Value value;
    std::memcpy(&value, address, sizeof value);
    return value;
}

std::string text_to_set(const SettingFacts& facts, const void* from) {
    if (facts.type == SettingFacts::Type::number) return std::to_string(value_at<unsigned long long>(from));
    if (facts.type == SettingFacts::Type::text) {
        const auto* text = static_cast<const char*>(from);
        return {text, strnlen(text, text_capacity - 1)};
    }
    const std::vector<std::string_view> choices = launch::split(facts.choices, "|");
    const auto choice = value_at<unsigned>(from);
    if (choice >= choices.size()) fail(ErrorClass::t_invalid, "{} has only {} choices", facts.name, choices.size());
    return std::string(choices[choice]);
}

}  // namespace

HandleId enumeration_named(std::string_view name, std::string_view items_separated_by_bars) {
    for (const auto& [id, known] : Enumerations::all())
        if (known->name == name) return id;
    return Enumerations::add({name, launch::split(items_separated_by_bars, "|")});
}

const Enumeration& enumeration_at(HandleId id) { return *Enumerations::at(id); }

Predefined type_of(const SettingFacts& facts) {
    if (facts.type == SettingFacts::Type::choice) return Predefined::int_;
    return facts.type == SettingFacts::Type::text ? Predefined::char_ : Predefined::unsigned_long_long;
}

HandleId enumeration_of(const SettingFacts& facts) {
    return facts.type == SettingFacts::Type::choice ? enumeration_named(facts.name, facts.choices) : 0;
}

std::pair<HandleId, int> open_control(int index) {
    const bool is_text = entry_in(all_settings(), index).type == SettingFacts::Type::text;
    return {ControlHandles::add(static_cast<Setting>(index)), is_text ? text_capacity : 1};
}

void read_control(HandleId id, void* to) {
    const Setting which = *ControlHandles::at(id);
    const SettingFacts::Type type = facts_of_setting(which).type;
    if (type == SettingFacts::Type::text) {
        auto* text = static_cast<char*>(to);
        text[setting_text(which).copy(text, text_capacity - 1)] = '\0';
    } else {
        const Count value = setting(which);  // all our processors are little-endian
        std::memcpy(to, &value, type == SettingFacts::Type::choice ? sizeof(int) : sizeof value);
    }
}

void write_control(HandleId id, const void* from) {
    const Setting which = *ControlHandles::at(id);
    const SettingFacts& facts = facts_of_setting(which);
    if (engine_is_running()) fail(ErrorClass::t_cvar_set_not_now, "{} can be set only before MPI starts", facts.name);
    override_setting(which, text_to_set(facts, from));
}

}  // namespace tern::tool
