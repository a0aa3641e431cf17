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

}  // namespace

std::span<const SettingFacts> all_settings() { return settings_table; }

std::string_view setting_text(Setting which) {
    const SettingFacts& facts = settings_table[static_cast<int>(which)];
    const char* text = std::getenv(facts.name.data());
    return text && *text ? text : facts.default_value;
}

Count setting(Setting which) {
    const SettingFacts& facts = settings_table[static_cast<int>(which)];
    return (facts.type == SettingType::choice ? parse_choice : parse_number)(facts, setting_text(which));
}

}  // namespace tern
