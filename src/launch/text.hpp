// The small pieces of text handling that the launchers' protocols and variables need.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tern::launch {

// The whole text as a decimal number.
template <class Number = int>
std::optional<Number> to_number(std::string_view text) {
    Number number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{} || end != text.data() + text.size()) return {};
    return number;
}

// The non-empty pieces between any of the separators.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

std::string to_hex(std::string_view bytes);
std::string from_hex(std::string_view digits);

// Empty if the variable is not set.
std::string_view variable(const char* name);

// Gives nothing, and leaves the reason in errno, if the file cannot be read.
std::optional<std::string> read_file(const std::string& path);

// Whether a setting of another MPI with this value is switched off.
bool means_off(std::string_view value);

}  // namespace tern::launch
