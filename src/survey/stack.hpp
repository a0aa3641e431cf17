// Stacks as reports show them: without the frames that start a process or thread, and with a Python program's frames in
// place of its interpreter's.
#pragma once

#include <string_view>

#include "survey/code_place.hpp"

namespace tern::survey {

// This thread's, from the innermost call into MPI outwards.
Stack programs_stack();

// Makes such a stack of all the frames that a thread has. At most `most_before_python` stay inside Python's.
Stack presentable(Stack native, const Stack& python = {}, std::size_t most_before_python = 2);

// Names the places of many stacks at once.
class StackNames {
public:
    void add(const Stack& stack);
    void look_up() { name_frames(frames_); }

    // Inlined calls have frames of their own, and a recursion has one. They are printable.
    std::vector<std::string> frames_of(const Stack& stack) const;
    // The same, with `separator` between them.
    std::string describe(const Stack& stack, std::string_view separator, std::size_t most_frames) const;

private:
    FrameNames frames_;
};

// Ends the job like launch::abort_job(). The lines of describe_fatal_call() follow the message.
[[noreturn]] void abort_at_call(int status, std::string message);
std::string describe_fatal_call(const Stack& stack);

}  // namespace tern::survey
