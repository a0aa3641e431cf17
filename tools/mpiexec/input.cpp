#include "mpiexec/input.hpp"

#include "launch/text.hpp"
#include "mpiexec/hosts.hpp"

namespace tern::mpiexec {

int to_count(std::string_view flag, std::string_view text) {
    const int number = launch::to_number(text).value_or(0);
    if (number < 1 || number > most_ranks)
        fail(ErrorClass::arg, "{} needs a number from 1 to {}, not {:?}", flag, most_ranks, text);
    return number;
}

std::vector<std::string> read_lines(const std::string& path) {
    const std::optional<std::string> content = launch::read_file(path);
    if (!content) fail_with_errno(ErrorClass::arg, "cannot read " + path);
    std::string_view text = *content;
    if (text.find('\0') != text.npos) fail(ErrorClass::arg, "{} is UTF-16 or binary; save it as UTF-8", path);
    if (constexpr std::string_view mark = "\xEF\xBB\xBF"; text.starts_with(mark)) text.remove_prefix(mark.size());

    std::vector<std::string> lines;
    while (!text.empty()) {
        text.remove_prefix(lines.emplace_back(text.substr(0, text.find_first_of("\r\n"))).size());
        if (text.starts_with('\r')) text.remove_prefix(1);
        if (text.starts_with('\n')) text.remove_prefix(1);
    }
    return lines;
}

}  // namespace tern::mpiexec
