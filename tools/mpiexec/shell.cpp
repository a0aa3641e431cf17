#include "mpiexec/shell.hpp"

#include <algorithm>
#include <cctype>
#include <cstdio>

#include "mpiexec/process.hpp"

namespace tern::mpiexec {

std::string quote_for_shell(std::string_view word) {
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) || std::string_view("/._-+:").find(letter) != std::string_view::npos;
    };
    if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) return std::string(word);
    std::string quoted = "'";
    for (const char letter : word) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
    return quoted + '\'';
}

std::optional<std::string> output_of(const std::string& command) {
    std::FILE* const stream = popen(("exec </dev/null 2>/dev/null; " + command).c_str(), "re");
    if (!stream) return {};
    std::string output;
    while (read_some(fileno(stream), output)) continue;
    return pclose(stream) == 0 ? std::optional(output) : std::nullopt;
}

}  // namespace tern::mpiexec
