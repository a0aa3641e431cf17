#include "survey/procfs.hpp"

#include <dirent.h>

#include <memory>

#include "launch/text.hpp"

namespace tern::survey {
namespace {

std::uint64_t leading_number(std::string_view text, int base = 10) {
    std::uint64_t number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number, base);
    return number;
}

}  // namespace

std::vector<int> numbered_entries(const std::string& directory) {
    std::vector<int> numbers;
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(directory.c_str()), closedir);
    while (const dirent* entry = stream ? readdir(stream.get()) : nullptr)
        if (const std::optional<int> number = launch::to_number(entry->d_name)) numbers.push_back(*number);
    return numbers;
}

std::optional<TaskStatus> status_of_task(const std::string& directory) {
    enum Field { state = 0, parent = 1, user_ticks = 11, system_ticks = 12 };  // after the name, which may hold ')'
    const std::string text = launch::read_file(directory + "/stat").value_or("");
    const std::size_t name = text.find('(') + 1, name_end = text.rfind(')');
    const std::vector<std::string_view> fields = launch::split(std::string_view(text).substr(name_end + 1), " ");
    if (fields.size() <= system_ticks) return {};
    return TaskStatus{text.substr(name, name_end - name), fields[state][0],
                      static_cast<int>(leading_number(fields[parent])),
                      leading_number(fields[user_ticks]) + leading_number(fields[system_ticks])};
}

std::vector<Mapping> read_mappings(const std::string& file) {
    enum Field { range, permissions, offset, device, inode, path };
    const std::string text = launch::read_file(file).value_or("");
    std::vector<Mapping> mappings;
    for (const std::string_view line : launch::split(text, "\n")) {
        const bool proportional = line.starts_with("Pss:");
        if (!proportional && line.substr(0, line.find(' ')).ends_with(':')) continue;
        const std::vector<std::string_view> fields = launch::split(line, " ");
        if (proportional) {
            mappings.back().proportional = static_cast<Count>(leading_number(fields[1])) * 1_KiB;
            continue;
        }
        const std::uintptr_t begin = leading_number(line, 16),
                             end = leading_number(line.substr(line.find('-') + 1), 16);
        mappings.push_back({begin, static_cast<Count>(end - begin),
                            static_cast<Count>(leading_number(fields[offset], 16)), leading_number(fields[inode]),
                            fields.size() > path ? std::string(fields[path].begin(), line.end()) : ""});
    }
    return mappings;
}

}  // namespace tern::survey
