#include "stacks/unwinding.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>

#include "base/system.hpp"
#include "stacks/names.hpp"
#include "survey/stack.hpp"

namespace tern::stacks {
namespace {

using survey::CodePlace;
using survey::Stack;

// An overflowed stack may have gigabytes, and mpiexec kills ranks 2 s after the first has died.
constexpr Nanoseconds time_to_unwind = 1'000'000'000;

Modules modules_of(pid_t process) {
    Modules modules = begin_modules();
    DW(dwfl_linux_proc_report)(modules.get(), process);
    DW(dwfl_report_end)(modules.get(), nullptr, nullptr);
    return modules;
}

CodePlace place_of(Dwfl* modules, Dwarf_Addr address) {
    Dwfl_Module* module = DW(dwfl_addrmodule)(modules, address);
    Dwarf_Addr bias = 0;
    if (!module) return {};
    const std::string path = DW(dwfl_module_info)(module, {}, {}, {}, {}, {}, {}, {});
    if (path.starts_with("[vdso")) return {.name = "the kernel's vdso"};
    if (!DW(dwfl_module_getelf)(module, &bias)) return {};
    CodePlace place{path, address - bias};
    if (!place.is_inside_mpi()) return place;
    const std::string symbol = symbol_at(module, address);
    if (symbol.starts_with("MPI_") || symbol.starts_with("PMPI_"))
        place.name = symbol.substr(0, symbol.find('.')).substr(symbol[0] == 'P');
    return place;
}

// A recursion counts as two frames, so that the frames beyond it are reached.
Stack unwind(Dwfl* modules, pid_t thread) {
    struct Walk {
        Dwfl* modules;
        Stack stack;
        std::vector<Dwarf_Addr> addresses;
        Nanoseconds deadline = monotonic_time() + time_to_unwind;
    } walk{modules};
    const auto visit = [](Dwfl_Frame* frame, void* state) -> int {
        auto& [all, stack, addresses, deadline] = *static_cast<Walk*>(state);
        Dwarf_Addr address = 0;
        bool is_exact = false;  // or else it is where a call returns to
        if (!DW(dwfl_frame_pc)(frame, &address, &is_exact)) return DWARF_CB_ABORT;
        address -= !is_exact;
        if (addresses.size() >= 2 && addresses.back() == address && addresses.end()[-2] == address)
            return monotonic_time() < deadline ? DWARF_CB_OK : DWARF_CB_ABORT;
        addresses.push_back(address);
        stack.push_back(place_of(all, address));
        return stack.size() < survey::deepest_stack ? DWARF_CB_OK : DWARF_CB_ABORT;
    };
    DW(dwfl_getthread_frames)(modules, thread, visit, &walk);
    return walk.stack;
}

Stack with_calls_folded(const Stack& stack, std::string_view unnamed_call) {
    Stack folded;
    bool inside = false;
    for (const CodePlace& place : stack) {
        if (!std::exchange(inside, place.is_inside_mpi()) && inside)
            folded.push_back({.name = std::string(unnamed_call.empty() ? "MPI" : unnamed_call)});
        if (!inside) folded.push_back(place);
        if (inside && !place.name.empty()) folded.back().name = place.name;
    }
    return folded;
}

// What MPI calls in the system's libraries differs from one moment to the next, and is no concern of the program's.
void drop_frames_below_mpi(Stack& stack) {
    const auto first_other = std::find_if(stack.begin(), stack.end(), [](const CodePlace& place) {
        return !place.module.empty() && !place.is_in_c_library() &&
               !survey::file_name(place.module).starts_with("libfabric");
    });
    if (first_other != stack.end() && first_other->is_inside_mpi()) stack.erase(stack.begin(), first_other);
}

struct CrashedThread {
    pid_t process;
    const Registers& registers;
    const ReadWord& read;
};

constexpr Dwfl_Thread_Callbacks crashed_thread_callbacks{
    .next_thread = [](Dwfl* /*modules*/, void* crashed, void** thread) -> pid_t {
        return std::exchange(*thread, crashed) ? 0 : static_cast<CrashedThread*>(crashed)->process;
    },
    .memory_read =
        [](Dwfl* /*modules*/, Dwarf_Addr address, Dwarf_Word* result, void* crashed) {
            const std::optional<std::uint64_t> word = static_cast<CrashedThread*>(crashed)->read(address);
            *result = word.value_or(0);
            return word.has_value();
        },
    .set_initial_registers =
        [](Dwfl_Thread* thread, void* crashed) {
            const Registers& registers = static_cast<CrashedThread*>(crashed)->registers;
            DW(dwfl_thread_state_register_pc)(thread, registers.program_counter);
            return DW(dwfl_thread_state_registers)(thread, 0, registers.values.size(), registers.values.data());
        }};

}  // namespace

// Unlike PTRACE_ATTACH this sends no SIGSTOP, so the process goes on even if we are killed.
Stack stack_of_running(pid_t process) {
    const Modules modules = modules_of(process);
    int status = 0;
    if (ptrace(PTRACE_SEIZE, process, nullptr, nullptr) != 0 ||
        ptrace(PTRACE_INTERRUPT, process, nullptr, nullptr) != 0 || waitpid(process, &status, __WALL) < 0 ||
        !WIFSTOPPED(status))
        return {};
    Stack stack =
        DW(dwfl_linux_proc_attach)(modules.get(), process, true) == 0 ? unwind(modules.get(), process) : Stack();
    const long signal_on_its_way = status >> 16 == 0 ? WSTOPSIG(status) : 0;
    ptrace(PTRACE_DETACH, process, nullptr, signal_on_its_way);
    drop_frames_below_mpi(stack);
    return survey::presentable(with_calls_folded(stack, ""));
}

#if defined(__x86_64__)

Registers::Registers(const mcontext_t& context)
    : stack_pointer(context.gregs[REG_RSP]), program_counter(context.gregs[REG_RIP]) {
    for (const int index : {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8, REG_R9,
                            REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP})
        values.push_back(context.gregs[index]);
}

void Registers::undo_call(const ReadWord& read) {
    constexpr int rsp = 7;
    values.back() = program_counter = read(stack_pointer).value_or(1) - 1;
    values[rsp] = stack_pointer += sizeof program_counter;
}

#else

Registers::Registers(const mcontext_t& context)
    : values(std::begin(context.regs), std::end(context.regs)), stack_pointer(context.sp), program_counter(context.pc) {
    values.push_back(stack_pointer);
}

void Registers::undo_call(const ReadWord& /*read*/) {
    constexpr int link_register = 30;
    program_counter = values[link_register] - 1;
}

#endif

Stack stack_of_crashed(pid_t process, const Registers& registers, const ReadWord& read, std::string_view call) {
    CrashedThread thread{process, registers, read};
    const Modules modules = modules_of(process);
    if (!DW(dwfl_attach_state)(modules.get(), nullptr, process, &crashed_thread_callbacks, &thread)) return {};
    const Stack stack = unwind(modules.get(), process);
    Stack folded = with_calls_folded(stack, call);
    if (!stack.empty() && stack[0].is_inside_mpi()) folded.insert(folded.begin(), {stack[0].module, stack[0].offset});
    return folded;
}

}  // namespace tern::stacks
