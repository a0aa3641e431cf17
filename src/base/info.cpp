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

std::vector<Info::Entry>::const_iterator Info::position_of(std::string_view key) const {
    return std::find_if(entries_.begin(), entries_.end(), [key](const Entry& entry) { return entry.key == key; });
}

std::optional<std::string_view> Info::get(std::string_view key) const {
    const auto position = position_of(key);
    if (position == entries_.end()) return {};
    return position->value;
}

std::optional<bool> Info::get_flag(std::string_view key) const {
    const auto value = get(key);
    if (value != "true" && value != "false") return {};
    return value == "true";
}

void Info::set(std::string_view key, std::string_view value) {
    const auto position = position_of(key);
    if (position == entries_.end()) {
        entries_.push_back({std::string(key), std::string(value)});
    } else {
        entries_[position - entries_.begin()].value = value;
    }
}

void Info::erase(std::string_view key) {
    const auto position = position_of(key);
    if (position == entries_.end()) fail(ErrorClass::info_nokey, "the info object has no key \"{}\"", key);
    entries_.erase(position);
}

const std::string& Info::key_at(int index) const {
    if (index < 0 || index >= std::ssize(entries_)) {
        fail(ErrorClass::arg, "n is {}, but the info object has {} keys", index, entries_.size());
    }
    return entries_[index].key;
}

Ref<Info> Info::duplicate() const {
    Ref<Info> copy = make<Info>();
    copy->entries_ = entries_;
    return copy;
}

}  // namespace tern
