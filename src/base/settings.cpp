#include "base/settings.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "base/spelling.hpp"

namespace tern {
namespace {

constexpr SettingFacts settings_table[] = {
    {"TERN_INITIAL_ERRHANDLER", "mpi_errors_are_fatal",
     "The error handler before MPI_Init, and of the predefined communicators",
     "mpi_errors_are_fatal|mpi_errors_abort|mpi_errors_return"},
    {"TERN_TRANSPORT", "auto",
     "With net, each rank acts as if on a machine of its own, and all messages go through libfabric", "auto|net"},
    {"TERN_INTERFACE", "", "The network interface or adapter to use, such as eth0 or mlx5_0"},
    {"TERN_DEADLOCK", "end",
     "What to do when no rank can ever go on: report and end the job, only report, or ignore it", "end|report|ignore"},
    {"TERN_SUMMARY", "off", "Show at the end where time and memory went, as mpiexec --summary does", "off|on"},
    {"TERN_CHECK", "off", "Run the dearer checks of mpiexec --check", "off|on"},
    {"TERN_TRACE", "", "The directory to log events in, as mpiexec --trace does"},
    {"TERN_RECORD", "", "The directory to save what timing decides in, as mpiexec --record does"},
    {"TERN_REPLAY", "", "The directory of a record to repeat, as mpiexec --replay does"},
    {"TERN_HEAP", "system",
     "How malloc is tuned: not at all, with a reserve of 60 MiB for large blocks, or never to give memory back",
     "system|tuned|keep"},
    {"TERN_CROWDED", "auto",
     "Whether ranks count as sharing cores, so that waits do not spin and collectives take fewer steps", "auto|no|yes"},
    {"TERN_MEMORY_ALLOC_KINDS", "", "The kinds of memory to request, as mpiexec -memory-alloc-kinds does"},
};

constexpr std::string_view variable_prefix = "TERN_";
// Those of the compiler wrappers, and those that sites set to the place of an install.
constexpr std::string_view other_variables[] = {"TERN_ABI", "TERN_CC", "TERN_CXX", "TERN_FC", "TERN_HOME", "TERN_ROOT"};

std::string_view take_choice(std::string_view& choices) {
    const std::string_view first = choices.substr(0, choices.find('|'));
    choices.remove_prefix(std::min(first.size() + 1, choices.size()));
    return first;
}

[[noreturn, gnu::cold]] void refuse_value(const SettingFacts& facts, std::string_view text) {
    NearestWord nearest(text);
    for (std::string_view rest = facts.choices; !rest.empty();) nearest.consider(take_choice(rest));
    fail(ErrorClass::arg, "{} is {:?}, but must be one of {}{}", facts.name, text, facts.choices,
         nearest.word().empty() ? "" : fmt::format("; did you mean {}?", nearest.word()));
}

Count parse_choice(const SettingFacts& facts, std::string_view text) {
    Count index = 0;
    for (std::string_view rest = facts.choices; !rest.empty(); ++index) {
        if (equal_but_for_case(take_choice(rest), text)) return index;
    }
    refuse_value(facts, text);
}

[[gnu::cold]] std::string warning_of_unknown(std::string_view name) {
    const auto stem = [](std::string_view whole) { return whole.substr(variable_prefix.size()); };
    NearestWord nearest(stem(name));
    for (const SettingFacts& facts : settings_table) nearest.consider(stem(facts.name));
    for (const std::string_view other : other_variables) nearest.consider(stem(other));
    return fmt::format("{} is no setting of Tern, and is ignored; {}", name,
                       nearest.word().empty() ? "`tern info` lists them"
                                              : fmt::format("did you mean {}{}?", variable_prefix, nearest.word()));
}

constinit std::string* setting_overrides[std::size(settings_table)] = {};

}  // namespace

std::span<const SettingFacts> all_settings() { return settings_table; }

std::string_view setting_text(Setting which) {
    const SettingFacts& facts = settings_table[static_cast<int>(which)];
    if (const std::string* text = setting_overrides[static_cast<int>(which)]) return *text;
    const char* text = std::getenv(facts.name.data());
    if (!text || !*text) return facts.default_value;
    for (std::string_view rest = facts.choices; !rest.empty();) {
        if (const std::string_view choice = take_choice(rest); equal_but_for_case(choice, text)) return choice;
    }
    return text;
}

Count setting(Setting which) {
    const SettingFacts& facts = settings_table[static_cast<int>(which)];
    return parse_choice(facts, setting_text(which));
}

void override_setting(Setting which, std::string_view text) {
    const SettingFacts& facts = settings_table[static_cast<int>(which)];
    if (!facts.is_text()) parse_choice(facts, text);
    delete std::exchange(setting_overrides[static_cast<int>(which)], new std::string(text));
}

std::string review_variable(std::string_view assignment) {
    if (!equal_but_for_case(assignment.substr(0, variable_prefix.size()), variable_prefix)) return {};
    const std::string_view name = assignment.substr(0, assignment.find('='));
    const std::string_view value = assignment.substr(std::min(name.size() + 1, assignment.size()));
    if (value.empty() || std::count(std::begin(other_variables), std::end(other_variables), name) > 0) return {};
    for (const SettingFacts& facts : settings_table) {
        if (facts.name != name) continue;
        if (!facts.is_text()) parse_choice(facts, value);
        return {};
    }
    return warning_of_unknown(name);
}

}  // namespace tern
