#include "launch/text.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/descriptor.hpp"
#include "base/spelling.hpp"

namespace tern::launch {

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
    std::vector<std::string_view> pieces;
    for (std::size_t end = 0, start = 0; (start = text.find_first_not_of(separators, end)) != text.npos;) {
        end = text.find_first_of(separators, start);
        pieces.push_back(text.substr(start, end - start));
    }
    return pieces;
}

std::string to_hex(std::string_view bytes) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text;
    for (const unsigned char byte : bytes) text += {digits[byte / 16], digits[byte % 16]};
    return text;
}

std::string from_hex(std::string_view digits) {
    std::string bytes;
    for (; digits.size() >= 2; digits.remove_prefix(2)) {
        unsigned char byte = 0;
        std::from_chars(digits.data(), digits.data() + 2, byte, 16);
        bytes += static_cast<char>(byte);
    }
    return bytes;
}

std::string_view variable(const char* name) {
    const char* value = std::getenv(name);
    return value ? value : "";
}

std::optional<std::string> read_file(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) return {};
    constexpr std::size_t longest_file = 64 << 20;  // far more than a host file needs, and the end of /dev/zero
    std::string text;
    char block[4096];
    for (ssize_t length = 0; (length = read(file.get(), block, sizeof block)) != 0; text.append(block, length)) {
        if (length < 0) return {};
        if (text.size() + length > longest_file) return errno = EFBIG, std::nullopt;
    }
    return text;
}

bool means_off(std::string_view value) {
    return std::ranges::any_of(std::array{"0", "no", "off", "false", "disable"},
                               [&](std::string_view word) { return equal_but_for_case(word, value); });
}

}  // namespace tern::launch
