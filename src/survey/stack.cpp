#include "survey/stack.hpp"

#include <algorithm>

#include "launch/archive.hpp"
#include "launch/mpiexec_client.hpp"
#include "survey/python_frames.hpp"
#include "survey/report.hpp"

namespace tern::survey {
namespace {

bool is_in_interpreter(const CodePlace& place) {
    const std::string_view name = file_name(place.module);
    return name.starts_with("python") || name.starts_with("libpython");
}

}  // namespace

Stack programs_stack() {
    Stack stack;
    for (const void* address : find_programs_calls(deepest_stack)) stack.push_back(CodePlace::of_call(address));
    return presentable(std::move(stack), python_frames());
}

Stack presentable(Stack native, const Stack& python, std::size_t most_before_python) {
    if (python.empty()) {
        if (native.size() > 2 && native.end()[-2].is_in_c_library()) native.pop_back();  // _start or clone
        while (native.size() > 1 && native.back().is_in_c_library()) native.pop_back();
        return native;
    }
    native.erase(std::find_if(native.begin(), native.end(), is_in_interpreter), native.end());
    std::erase_if(native, [](const CodePlace& place) { return place.module.find("/mpi4py/") != std::string::npos; });
    if (native.size() > most_before_python + 1) {
        native.resize(most_before_python);
        native.push_back({.name = "..."});
    }
    native.insert(native.end(), python.begin(), python.end());
    return native;
}

void StackNames::add(const Stack& stack) {
    for (const CodePlace& place : stack) frames_[place];
}

std::vector<std::string> StackNames::frames_of(const Stack& stack) const {
    std::vector<std::string> frames;
    for (auto first = stack.begin(); first != stack.end();) {
        const auto differs = [&](const CodePlace& each) { return frames_.at(each) != frames_.at(*first); };
        const auto end = std::find_if(first, stack.end(), differs);
        for (const std::string& name : frames_.at(*first)) frames.push_back(printable(name));
        if (end - first > 1) frames.back() += ", recursively";
        first = end;
    }
    return frames;
}

std::string StackNames::describe(const Stack& stack, std::string_view separator, std::size_t most_frames) const {
    std::vector<std::string> frames = frames_of(stack);
    if (frames.size() > most_frames + 1) {
        frames.resize(most_frames);
        frames.emplace_back("...");
    }
    std::string text;
    for (const std::string& frame : frames) text += fmt::format("{}{}", text.empty() ? "" : separator, frame);
    return text.empty() ? "an unknown place" : text;
}

// All ranks may fail at once, and mpiexec looks up the names only for the one that it reports.
void abort_at_call(int status, std::string message) {
    try {
        const Stack stack = programs_stack();
        launch::MpiexecClient* mpiexec = launch::launching_mpiexec();
        if (!mpiexec || !mpiexec->tell_stack(launch::encode(stack))) message += describe_fatal_call(stack);
    } catch (const std::bad_alloc&) {  // which may be the very error
    }
    launch::abort_job(status, message);
}

std::string describe_fatal_call(const Stack& stack) {
    constexpr std::size_t most_frames = 10;
    StackNames names;
    names.add(stack);
    names.look_up();
    return "\n      called from " + names.describe(stack, "\n      called from ", most_frames);
}

}  // namespace tern::survey
