// tern-stacks, which ranks, mpiexec and `tern ps` run; see survey/stack_tool.hpp. It is not for users.
//
//   names MODULE OFFSET... [MODULE OFFSET...]...   a line for each offset, with tabs between its frames
//   stacks PROCESS...                              a line for each, with its Stack in hex
//   crash                                          see survey/crash.hpp
#include <cstdio>
#include <span>

#include "launch/archive.hpp"
#include "launch/text.hpp"
#include "stacks/crash_report.hpp"
#include "stacks/names.hpp"
#include "stacks/unwinding.hpp"
#include "survey/report.hpp"

namespace tern::stacks {
namespace {

// The reader may not wait for the last.
void print_line(const std::string& line) {
    std::puts(line.c_str());
    std::fflush(stdout);
}

void print_names(std::span<const std::string> words) {
    std::optional<ModuleFile> module;
    for (const std::string& word : words) {
        const std::optional<std::uint64_t> offset = launch::to_number<std::uint64_t>(word);
        if (!offset || !module) {
            module.emplace(word);
            continue;
        }
        std::string line;
        for (const std::string& frame : module->frames_at(*offset)) line += survey::printable(frame) + '\t';
        print_line(line);
    }
}

void print_stacks(std::span<const std::string> processes) {
    for (const std::string& process : processes)
        print_line(launch::to_hex(launch::encode(stack_of_running(std::stoi(process)))));
}

}  // namespace
}  // namespace tern::stacks

int main(int argc, char** argv) try {
    using namespace tern::stacks;
    const std::string_view task = argc > 1 ? argv[1] : "";
    const std::vector<std::string> words(argv + std::min(argc, 2), argv + argc);
    if (task == "names")
        print_names(words);
    else if (task == "stacks")
        print_stacks(words);
    else if (task == "crash")
        report_crash();
    else
        throw std::runtime_error("this program is for Tern's own use; try `tern ps --stacks`");
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "tern-stacks: %s\n", error.what());
    return 1;
}
