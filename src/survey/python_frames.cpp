#include "survey/python_frames.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "base/descriptor.hpp"
#include "launch/text.hpp"

// These two are weak, since a signal handler cannot look symbols up. The second is what `faulthandler` calls.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] void* PyGILState_GetThisThreadState();
[[gnu::weak, gnu::visibility("default")]] void _Py_DumpTraceback(int descriptor, void* thread_state);
}

namespace tern::survey {
namespace {

void* python_thread() { return PyGILState_GetThisThreadState ? PyGILState_GetThisThreadState() : nullptr; }

CodePlace python_frame(std::string_view function, std::string_view file, std::string_view line) {
    return {.name = fmt::format("{} ({}:{})", function, file_name(file), line)};
}

// A function of Python's stable interface.
template <class Result = void*, class... Arguments>
Result call_python(const char* name, Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name))(arguments...);
}

std::string text_attribute(void* object, const char* name) {
    void* value = call_python("PyObject_GetAttrString", object, name);
    const char* letters = value ? call_python<const char*>("PyUnicode_AsUTF8", value) : nullptr;
    if (!letters) call_python<void>("PyErr_Clear");
    std::string text = letters ? letters : "?";
    call_python<void>("Py_DecRef", value);
    return text;
}

// From 3.13 on, Python exports no function that reads frames without its lock. To wait for that could be a deadlock
// with a thread that waits for ours, so it is taken only where there is no other thread.
Stack python_frames_under_lock(void* thread) {
    const bool is_usable = dlsym(RTLD_DEFAULT, "Py_IsFinalizing") && call_python<int>("Py_IsInitialized") &&
                           !call_python<int>("Py_IsFinalizing");
    if (!is_usable || call_python("PyThreadState_Next", thread) ||
        call_python("PyInterpreterState_ThreadHead", call_python("PyThreadState_GetInterpreter", thread)) != thread)
        return {};
    Stack stack;
    const int lock = call_python<int>("PyGILState_Ensure");
    void* frame = call_python("PyErr_Occurred") ? nullptr : call_python("PyThreadState_GetFrame", thread);
    while (frame) {
        void* code = call_python("PyFrame_GetCode", frame);
        stack.push_back(python_frame(text_attribute(code, "co_name"), text_attribute(code, "co_filename"),
                                     std::to_string(call_python<int>("PyFrame_GetLineNumber", frame))));
        call_python<void>("Py_DecRef", code);
        void* caller = stack.size() < deepest_stack ? call_python("PyFrame_GetBack", frame) : nullptr;
        call_python<void>("Py_DecRef", std::exchange(frame, caller));
    }
    call_python<void>("PyGILState_Release", lock);
    return stack;
}

}  // namespace

Stack python_frames() {
    int ends[2];
    if (!python_thread() || pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) return {};
    const Descriptor read_end(ends[0]), write_end(ends[1]);
    if (!write_python_traceback(write_end.get())) return python_frames_under_lock(python_thread());
    std::string text(16 << 10, '\0');
    text.resize(std::max<ssize_t>(read(read_end.get(), text.data(), text.size()), 0));
    return parse_python_traceback(text);
}

bool write_python_traceback(int descriptor) {
    void* thread = _Py_DumpTraceback ? python_thread() : nullptr;
    if (thread) _Py_DumpTraceback(descriptor, thread);
    return thread != nullptr;
}

// Its lines are like this:   File "/home/me/solver.py", line 12 in exchange
Stack parse_python_traceback(std::string_view text) {
    constexpr std::string_view before_file = "  File \"", before_line = "\", line ", before_function = " in ";
    Stack stack;
    for (const std::string_view line : launch::split(text, "\n")) {
        const std::size_t file_end = line.rfind(before_line), line_end = line.find(before_function, file_end);
        if (!line.starts_with(before_file) || line_end == std::string_view::npos) continue;
        stack.push_back(python_frame(line.substr(line_end + before_function.size()),
                                     line.substr(0, file_end).substr(before_file.size()),
                                     line.substr(0, line_end).substr(file_end + before_line.size())));
    }
    return stack;
}

}  // namespace tern::survey
