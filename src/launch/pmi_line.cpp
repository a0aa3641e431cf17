#include "launch/pmi_line.hpp"

#include "base/error.hpp"
#include "launch/text.hpp"

namespace tern::launch {

std::optional<PmiLine> PmiLine::take_from(std::string& received) {
    const std::size_t end = received.find('\n');
    if (end == received.npos) return {};
    PmiLine line(received.substr(0, end));
    received.erase(0, end + 1);
    return line;
}

std::string_view PmiLine::operator[](std::string_view field) const {
    for (const std::string_view word : split(text_, " ")) {
        if (word.starts_with(field) && word.substr(field.size()).starts_with('=')) return word.substr(field.size() + 1);
    }
    return {};
}

int PmiLine::number(std::string_view field) const {
    const std::optional<int> value = to_number((*this)[field]);
    if (!value) fail(ErrorClass::other, "the PMI line \"{:.200}\" gives no number for {}", text_, field);
    return *value;
}

}  // namespace tern::launch
