#include "survey/code_place.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unwind.h>

#include <climits>
#include <csignal>
#include <span>

#include "base/descriptor.hpp"
#include "base/system.hpp"
#include "launch/text.hpp"

namespace tern::survey {
namespace {

// Gigabytes of debugging information must not hold up a report.
constexpr Nanoseconds time_to_name_places = 800'000'000;
constexpr std::size_t most_places_in_module = 1000;

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// What the command has written when it ends, or by the deadline. It gets no environment, so no debuginfod server.
std::string output_of(std::vector<std::string> command, Nanoseconds deadline) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return {};
    const Descriptor read_end(ends[0]);
    Descriptor write_end(ends[1]);
    std::vector<char*> arguments(command.size() + 1);
    for (std::size_t index = 0; index < command.size(); ++index) arguments[index] = command[index].data();

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, write_end.get(), STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child = 0;
    const int error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), &arguments.back());
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) return {};
    write_end = {};

    std::string output;
    for (ssize_t length = 1; length > 0;) {
        const auto milliseconds = static_cast<int>((deadline - monotonic_time()) / 1'000'000);
        pollfd request{read_end.get(), POLLIN, 0};
        if (milliseconds <= 0 || poll(&request, 1, milliseconds) <= 0) {
            kill(child, SIGKILL);
            break;
        }
        char block[4096];
        length = read(read_end.get(), block, sizeof block);
        if (length > 0) output.append(block, length);
    }
    TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
    return output;
}

// From addr2line's two lines. It writes "??" for what it does not know, and "?" or 0 for an unknown line.
std::string place_name(const CodePlace& place, std::string_view function, std::string_view position) {
    if (place.module.empty()) return "an unknown place";
    position = file_name(position.substr(0, position.find(" (discriminator")));
    const bool has_line = launch::to_number(position.substr(position.rfind(':') + 1)).value_or(0) > 0;
    const std::string where =
        has_line ? std::string(position) : fmt::format("{}+{:#x}", file_name(place.module), place.offset);
    return function == "??" ? where : fmt::format("{} ({})", function, where);
}

}  // namespace

CodePlace CodePlace::of_call(const void* return_address) {
    CodePlace place{.offset = reinterpret_cast<std::uintptr_t>(return_address) - 1};
    const auto look_in = [](dl_phdr_info* loaded, std::size_t /*size*/, void* result) {
        auto& sought = *static_cast<CodePlace*>(result);
        for (const ElfW(Phdr) & segment : std::span(loaded->dlpi_phdr, loaded->dlpi_phnum)) {
            if (segment.p_type != PT_LOAD || sought.offset - loaded->dlpi_addr - segment.p_vaddr >= segment.p_memsz)
                continue;
            sought = {*loaded->dlpi_name ? loaded->dlpi_name : "/proc/self/exe", sought.offset - loaded->dlpi_addr};
            return 1;
        }
        return 0;
    };
    const ErrnoKeeper keeper;
    if (dl_iterate_phdr(look_in, &place) == 0) return {};
    if (char path[PATH_MAX]; realpath(place.module.c_str(), path)) place.module = path;
    return place;
}

bool CodePlace::is_inside_mpi() const { return file_name(module).starts_with("libmpi"); }

const void* find_programs_call() {
    struct Search {
        bool was_inside = false;  // a sanitizer's frames may come first
        const void* found = nullptr;
    } search;
    const auto visit = [](_Unwind_Context* frame, void* state) {
        auto& [was_inside, found] = *static_cast<Search*>(state);
        const auto* address = reinterpret_cast<const void*>(_Unwind_GetIP(frame));
        const bool inside = CodePlace::of_call(address).is_inside_mpi();
        if (std::exchange(was_inside, inside) && !inside) found = address;
        return found ? _URC_END_OF_STACK : _URC_NO_REASON;
    };
    _Unwind_Backtrace(visit, &search);
    return search.found;
}

void name_places(PlaceNames& places) {
    const ErrnoKeeper keeper;
    const Nanoseconds deadline = monotonic_time() + time_to_name_places;
    for (auto first = places.begin(), end = first; first != places.end();) {
        const std::string& module = first->first.module;
        std::vector<std::string> command{"addr2line", "--functions", "--demangle", "--exe=" + module};
        for (; end != places.end() && end->first.module == module && command.size() < most_places_in_module; ++end)
            command.push_back(fmt::format("{:#x}", end->first.offset));
        const std::string output = module.empty() ? "" : output_of(std::move(command), deadline);
        const std::vector<std::string_view> lines = launch::split(output, "\n");
        for (std::size_t line = 0; first != end; ++first, line += 2) {
            const bool answered = line + 1 < lines.size();
            first->second = place_name(first->first, answered ? lines[line] : "??", answered ? lines[line + 1] : "");
        }
    }
}

std::string name_of(const CodePlace& place) {
    PlaceNames places{{place, ""}};
    name_places(places);
    return places[place];
}

}  // namespace tern::survey
