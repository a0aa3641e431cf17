#include "base/settings.hpp"

#include <charconv>
#include <cstdlib>

#include "base/error.hpp"

namespace tern {
namespace {

using SettingType = SettingFacts::Type;

constexpr SettingFacts settings_table[] = {
    {"TERN_INITIAL_ERRHANDLER", SettingType::choice, "mpi_errors_are_fatal",
     "The error handler before MPI_Init, and of the predefined communicators",
     "mpi_errors_are_fatal|mpi_errors_abort|mpi_errors_return"},
    {"TERN_TRANSPORT", SettingType::choice, "auto",
     "With net, each rank acts as if on a machine of its own, and all messages go through libfabric", "auto|net"},
    {"TERN_INTERFACE", SettingType::text, "", "The network interface or adapter to use, such as eth0 or mlx5_0"},
    {"TERN_DEADLOCK", SettingType::choice, "end",
     "What to do when no rank can ever go on: report and end the job, only report, or not look", "end|report|ignore"},
    {"TERN_SUMMARY", SettingType::choice, "off",
     "Show at the end where time and memory went, as mpiexec --summary does", "off|on"},
    {"TERN_CHECK", SettingType::choice, "off", "Run the dearer checks of mpiexec --check", "off|on"},
    {"TERN_TRACE", SettingType::text, "", "The directory to log events in, as mpiexec --trace does"},
    {"TERN_HEAP", SettingType::choice, "tuned",
     "How malloc is tuned: for speed within a bound on memory, not at all, or never to give memory back",
     "tuned|system|keep"},
};

Count parse_choice(const SettingFacts& facts, std::string_view text) {
    std::string_view rest = facts.choices;
    for (Count index = 0;; ++index) {
        const std::size_t end = rest.find('|');
        if (rest.substr(0, end) == text) return index;
        if (end == std::string_view::npos) break;
        rest.remove_prefix(end + 1);
    }
    fail(ErrorClass::arg, "{} is \"{}\", but must be one of {}", facts.name, text, facts.choices);
}

Count parse_number(const SettingFacts& facts, std::string_view text) {
    Count number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    const std::string_view suffix(end, text.end());
    const Count unit = suffix.empty()  ? 1
                       : suffix == "K" ? 1_KiB
                       : suffix == "M" ? 1_MiB
                       : suffix == "G" ? 1024_MiB
                                       : 0;
    if (error != std::errc() || unit == 0 || __builtin_mul_overflow(number, unit, &number) || number < facts.least ||
        number > facts.most) {
        fail(ErrorClass::arg, "{} is \"{}\", but must be a number from {} to {}, which may end in K, M or G",
             facts.name, text, facts.least, facts.most);
    }
    return number;
}

Count parse_setting(const SettingFacts& facts, std::string_view text) {
    return (facts.type == SettingType::choice ? parse_choice : parse_number)(facts, text);
}

constinit std::string* setting_overrides[std::size(settings_table)] = {};

}  // namespace

std::span<const SettingFacts> all_settings() { return settings_table; }

std::string_view setting_text(Setting which) {
    const SettingFacts& facts = settings_table[static_cast<int>(which)];
    if (const std::string* text = setting_overrides[static_cast<int>(which)]) return *text;
    const char* text = std::getenv(facts.name.data());
    return text && *text ? text : facts.default_value;
}

Count setting(Setting which) {
    const SettingFacts& facts = settings_table[static_cast<int>(which)];
    return parse_setting(facts, setting_text(which));
}

void override_setting(Setting which, std::string_view text) {
    const SettingFacts& facts = settings_table[static_cast<int>(which)];
    if (facts.type != SettingType::text) parse_setting(facts, text);
    delete std::exchange(setting_overrides[static_cast<int>(which)], new std::string(text));
}

}  // namespace tern
