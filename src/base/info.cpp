#include "base/info.hpp"

#include <fcntl.h>
#include <sys/utsname.h>

#include <algorithm>
#include <climits>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/settings.hpp"
#include "base/system.hpp"

namespace tern {
namespace {

Info& stored_environment() {
    using Table = Registered<Info>;
    if (!Table::find(Info::environment_slot)) make<Info>()->predefine(Info::environment_slot);
    return *Table::find(Info::environment_slot);
}

// Each argument ends in a null character. No ABI's info value is longer than what is read here.
std::string own_command_line() {
    std::string line(PATH_MAX, '\0');
    const Descriptor file(open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC));
    line.resize(std::max<ssize_t>(read(file.get(), line.data(), line.size()), 0));
    return line;
}

void describe_command(Info& info, std::string line) {
    if (line.empty()) return;
    if (line.back() == '\0') line.pop_back();
    const std::size_t end = line.find('\0');
    std::replace(line.begin(), line.end(), '\0', ' ');
    info.set("command", line.substr(0, end));
    info.set("argv", end == std::string::npos ? "" : line.substr(end + 1));
}

void describe_process(Info& info) {
    const ErrnoKeeper keeper;
    describe_command(info, own_command_line());
    utsname system{};
    uname(&system);
    info.set("host", system.nodename);
    info.set("arch", system.machine);
    if (char directory[PATH_MAX]; getcwd(directory, sizeof directory)) info.set("wdir", directory);
    info.set("mpi_initial_errhandler", setting_text(Setting::initial_error_handler));
    if (const auto kinds = setting_text(Setting::memory_kinds); !kinds.empty())
        info.set("mpi_memory_alloc_kinds", kinds);
}

}  // namespace

Info* Info::find(Slot slot) {
    static constinit bool described = false;
    if (slot == environment_slot && !std::exchange(described, true)) describe_process(stored_environment());
    return Registered::find(slot);
}

void Info::set_in_environment(std::string_view key, std::string_view value) { stored_environment().set(key, value); }

Ref<Info> Info::describe_environment(std::span<char* const> arguments) {
    Ref<Info> info = make<Info>();
    describe_process(*info);
    std::string line;
    for (const char* argument : arguments) line.append(argument).push_back('\0');
    describe_command(*info, line);
    return info;
}

std::optional<std::string_view> Info::get(std::string_view key) const {
    const auto found = by_key_.find(key);
    if (found == by_key_.end()) return {};
    return found->second->second.value;
}

std::optional<bool> Info::get_flag(std::string_view key) const {
    const auto value = get(key);
    if (value != "true" && value != "false") return {};
    return value == "true";
}

void Info::set(std::string_view key, std::string_view value) {
    if (const auto found = by_key_.find(key); found != by_key_.end()) {
        found->second->second.value = value;
        return;
    }
    const Age age = entries_.empty() ? 0 : entries_.rbegin()->first + 1;
    const auto added = entries_.emplace_hint(entries_.end(), age, Entry{std::string(key), std::string(value)});
    by_key_.emplace(added->second.key, added);
    if (cursor_ == entries_.end()) cursor_ = added;
}

void Info::erase(std::string_view key) {
    const auto found = by_key_.extract(key);
    if (!found) fail(ErrorClass::info_nokey, "the info object has no key \"{}\"", key);
    const auto entry = found.mapped();
    if (cursor_ == entry) {
        ++cursor_;
    } else if (cursor_ == entries_.end() || entry->first < cursor_->first) {
        --cursor_index_;
    }
    entries_.erase(entry);
}

std::vector<Info::Entry> Info::entries() const {
    std::vector<Entry> entries;
    entries.reserve(entries_.size());
    for (const auto& [age, entry] : entries_) entries.push_back(entry);
    return entries;
}

const std::string& Info::key_at(int index) const {
    if (index < 0 || index >= size()) fail(ErrorClass::arg, "n is {}, but the info object has {} keys", index, size());
    if (index == 0) return entries_.begin()->second.key;
    if (index == size() - 1) return entries_.rbegin()->second.key;
    std::advance(cursor_, index - std::exchange(cursor_index_, index));
    return cursor_->second.key;
}

Ref<Info> Info::duplicate() const {
    Ref<Info> copy = make<Info>();
    for (const auto& [age, entry] : entries_) copy->set(entry.key, entry.value);
    return copy;
}

}  // namespace tern
