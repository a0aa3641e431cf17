#include "survey/stack_tool.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>

#include "base/descriptor.hpp"
#include "launch/text.hpp"

namespace tern::survey {
namespace {

// Gigabytes of debugging information must not hold up a report.
constexpr Nanoseconds time_for_stack_tool = 3'000'000'000;

// Of /proc/self/maps, whose lines are in the order of their addresses. It is kept in `room`.
std::string_view line_of_mapping(const void* address, char (&room)[PATH_MAX]) {
    const Descriptor maps(open("/proc/self/maps", O_RDONLY | O_CLOEXEC));
    std::size_t length = 0;
    char block[1024];
    for (ssize_t got = 0; (got = read(maps.get(), block, sizeof block)) > 0;) {
        for (const char letter : std::string_view(block, got)) {
            if (letter != '\n') {
                if (length < sizeof room) room[length++] = letter;
                continue;
            }
            const std::string_view line(room, std::exchange(length, 0));
            std::uintptr_t end = 0;
            std::from_chars(room + line.find('-') + 1, room + line.size(), end, 16);
            if (reinterpret_cast<std::uintptr_t>(address) < end) return line;
        }
    }
    return {};
}

std::string read_until(const Descriptor& pipe, Nanoseconds deadline) {
    std::string output;
    for (ssize_t length = 1; length > 0;) {
        const auto milliseconds = static_cast<int>((deadline - monotonic_time()) / 1'000'000);
        pollfd request{pipe.get(), POLLIN, 0};
        if (milliseconds <= 0) break;
        if (poll(&request, 1, milliseconds) <= 0) continue;
        char block[4096];
        length = read(pipe.get(), block, sizeof block);
        if (length > 0) output.append(block, length);
    }
    return output;
}

}  // namespace

bool find_stack_tool(char (&path)[PATH_MAX]) {
    constexpr std::string_view tool = "/lib/tern/tern-stacks";
    char room[PATH_MAX];
    std::string_view file = line_of_mapping(reinterpret_cast<const void*>(&find_stack_tool), room);
    file.remove_prefix(std::min(file.find('/'), file.size()));
    const std::string_view directory = file.substr(0, file.rfind('/'));
    const std::string_view prefix = directory.substr(0, directory.rfind(directory.ends_with("/bin") ? "/bin" : "/lib"));
    if (file.empty() || prefix.size() + tool.size() >= sizeof path) return false;
    char* rest = path + prefix.copy(path, prefix.size());
    rest[tool.copy(rest, tool.size())] = '\0';
    return true;
}

// It gets no environment, so no preloaded library and no debuginfod server.
std::vector<std::string> run_stack_tool(std::vector<std::string> arguments) {
    const ErrnoKeeper keeper;
    char path[PATH_MAX];
    int ends[2];
    if (!find_stack_tool(path) || pipe2(ends, O_CLOEXEC) != 0) return {};
    const Descriptor read_end(ends[0]);
    Descriptor write_end(ends[1]);
    std::vector<char*> words{path};
    for (std::string& argument : arguments) words.push_back(argument.data());
    words.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, write_end.get(), STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child = 0;
    const int error = posix_spawn(&child, path, &actions, nullptr, words.data(), &words.back());
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) return {};
    write_end = {};

    const Nanoseconds deadline = monotonic_time() + time_for_stack_tool;
    const std::string output = read_until(read_end, deadline);
    if (monotonic_time() + 1'000'000 >= deadline) kill(child, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
    const std::string_view whole_lines = std::string_view(output).substr(0, output.rfind('\n') + 1);
    const std::vector<std::string_view> lines = launch::split(whole_lines, "\n");
    return {lines.begin(), lines.end()};
}

}  // namespace tern::survey
