// Reads the stacks of other processes. A stretch of frames inside MPI becomes one, with the name of the call.
#pragma once

#include <sys/types.h>
#include <sys/ucontext.h>

#include <functional>
#include <optional>

#include "survey/code_place.hpp"

namespace tern::stacks {

// Of the main thread, which is stopped meanwhile. Empty if the process may not be traced.
survey::Stack stack_of_running(pid_t process);

using ReadWord = std::function<std::optional<std::uint64_t>(std::uint64_t address)>;

struct Registers {
    explicit Registers(const mcontext_t& context);

    // Goes back to the caller, after a call of an address that has no code.
    void undo_call(const ReadWord& read);

    std::vector<std::uint64_t> values;  // in DWARF's order
    std::uint64_t stack_pointer;
    std::uint64_t program_counter;
};

// `call` names a stretch inside MPI that does not show its name.
survey::Stack stack_of_crashed(pid_t process, const Registers& registers, const ReadWord& read, std::string_view call);

}  // namespace tern::stacks
