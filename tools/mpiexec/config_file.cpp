#include "mpiexec/config_file.hpp"

#include <utility>

#include "mpiexec/input.hpp"

namespace tern::mpiexec {
namespace {

// Quotes and backslashes work as in a shell, but nothing is expanded. False if a quote is left open.
bool append_words(Words& words, std::string_view line) {
    bool in_word = false;
    char quote = '\0';
    for (std::size_t at = 0; at < line.size(); ++at) {
        const char letter = line[at];
        if (!quote && (letter == ' ' || letter == '\t')) {
            in_word = false;
            continue;
        }
        if (!in_word && letter == '#') break;
        if (!std::exchange(in_word, true)) words.emplace_back();
        const bool escapes = letter == '\\' && at + 1 < line.size() &&
                             (!quote || (quote == '"' && std::string_view("\"\\$`").find(line[at + 1]) != line.npos));
        if (escapes)
            words.back() += line[++at];
        else if (quote ? letter == quote : letter == '"' || letter == '\'')
            quote = quote ? '\0' : letter;
        else
            words.back() += letter;
    }
    return !quote;
}

}  // namespace

Words read_config_file(const std::string& path) {
    const Words lines = read_lines(path);
    Words words;
    for (std::size_t at = 0; at < lines.size(); ++at) {
        const std::size_t number = at + 1;
        std::string line = lines[at];
        for (std::size_t last = 0; (last = line.find_last_not_of(" \t")) != line.npos && line[last] == '\\';) {
            line[last] = ' ';
            if (++at < lines.size()) line += lines[at];
        }
        Words program;
        if (!append_words(program, line)) fail(ErrorClass::arg, "{}, line {}: a quote is not closed", path, number);
        if (!words.empty() && !program.empty()) words.emplace_back(":");
        words.insert(words.end(), program.begin(), program.end());
    }
    if (words.empty()) fail(ErrorClass::arg, "{} names no program", path);
    return words;
}

}  // namespace tern::mpiexec
