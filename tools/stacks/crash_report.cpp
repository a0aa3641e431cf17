#include "stacks/crash_report.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "launch/archive.hpp"
#include "launch/local_socket.hpp"
#include "launch/text.hpp"
#include "stacks/unwinding.hpp"
#include "survey/crash.hpp"
#include "survey/python_frames.hpp"
#include "survey/stack.hpp"

namespace tern::stacks {
namespace {

using survey::CrashRecord;

constexpr std::size_t most_frames_before_python = 10;
constexpr std::uint64_t null_page_bytes = 4_KiB;

std::optional<std::uint64_t> read_word(std::uint64_t address) {
    static std::array<std::uint64_t, CrashRecord::block_bytes / sizeof address> block;
    static std::optional<std::uint64_t> block_address;
    const std::uint64_t within = address % sizeof block, begin = address - within;
    if (block_address != begin) {
        block_address.reset();
        if (write(STDOUT_FILENO, &begin, sizeof begin) < 0 || read(STDOUT_FILENO, &block, sizeof block) != sizeof block)
            return {};
        block_address = begin;
    }
    return block[within / sizeof address];
}

// The kernel gives no address for a signal that a process has sent, nor for an address that the processor cannot have.
std::optional<std::uint64_t> faulty_address(const siginfo_t& signal) {
    if (signal.si_code <= 0 || signal.si_code == SI_KERNEL || (signal.si_signo != SIGSEGV && signal.si_signo != SIGBUS))
        return {};
    return reinterpret_cast<std::uint64_t>(signal.si_addr);
}

bool is_stack_overflow(std::uint64_t address, const Registers& registers) {
    constexpr std::uint64_t farthest_below_stack_pointer = 64_KiB;
    return registers.stack_pointer - address <= farthest_below_stack_pointer ||
           (address > registers.stack_pointer && !read_word(registers.stack_pointer));
}

std::string cause_of(const siginfo_t& signal, const Registers& registers) {
    static const std::map<int, std::string> names{
        {SIGSEGV, "SIGSEGV"}, {SIGBUS, "SIGBUS"}, {SIGFPE, "SIGFPE"}, {SIGILL, "SIGILL"}, {SIGABRT, "SIGABRT"}};
    static const std::map<std::pair<int, int>, std::string> meanings{
        {{SIGSEGV, SEGV_MAPERR}, "an access to memory that is not mapped"},
        {{SIGSEGV, SEGV_ACCERR}, "an access that the memory does not allow"},
        {{SIGSEGV, SI_KERNEL}, "an access through a wild or misaligned pointer"},
        {{SIGBUS, BUS_ADRALN}, "a misaligned access"},
        {{SIGBUS, BUS_ADRERR}, "an access to a mapped file that is too short, or has no room"},
        {{SIGFPE, FPE_INTDIV}, "an integer division by zero"},
        {{SIGFPE, FPE_FLTDIV}, "a floating-point division by zero"},
        {{SIGFPE, FPE_FLTOVF}, "a floating-point overflow"},
        {{SIGFPE, FPE_FLTINV}, "an invalid floating-point operation"}};
    const std::string& name = names.at(signal.si_signo);
    if (signal.si_code <= 0)
        return name + (signal.si_pid == getppid() ? ", raised by the rank itself" : ", sent by another process");
    if (signal.si_signo == SIGILL) return name + ", a trap, or an instruction that this processor lacks";
    if (const std::optional<std::uint64_t> address = faulty_address(signal); address && signal.si_signo == SIGSEGV) {
        if (*address == registers.program_counter) return name + ", a call of an address that has no code";
        if (*address < null_page_bytes) return name + ", an access through a null pointer";
        if (is_stack_overflow(*address, registers)) return name + ", a stack overflow; see ulimit -s";
    }
    const auto meaning = meanings.find({signal.si_signo, signal.si_code});
    return meaning == meanings.end() ? name : name + ", " + meaning->second;
}

// Only x86-64 has this among its registers.
std::optional<bool> was_writing([[maybe_unused]] const mcontext_t& context) {
#if defined(__x86_64__)
    constexpr greg_t write_bit = 2;
    return (context.gregs[REG_ERR] & write_bit) != 0;
#else
    return {};
#endif
}

// The innermost call, if no code of the program's has run since.
std::string call_at_fault(const survey::Stack& stack) {
    const auto frame = std::find_if(stack.begin(), stack.end(), [](const survey::CodePlace& place) {
        return !place.is_in_c_library() && !place.is_inside_mpi();
    });
    return frame != stack.end() && frame->name.starts_with("MPI_") ? frame->name : "";
}

// A call that needs no request keeps no record of its buffer, since that would slow every such call.
std::string describe_address(std::uint64_t address, const CrashRecord& record, const std::string& call) {
    const std::optional<bool> writing = was_writing(record.registers);
    std::string text = fmt::format("{} {} the address {:#x}\n", call.empty() ? "it" : call,
                                   !writing   ? "used"
                                   : *writing ? "wrote to"
                                              : "read from",
                                   address);
    if (const CrashRecord::Transfer& transfer = record.transfer; transfer.bytes > 0)
        return text + fmt::format("that is byte {} of a pending {} buffer, which spans {} bytes from {:#x}\n",
                                  address - transfer.begin, transfer.is_send ? "send" : "receive", transfer.bytes,
                                  transfer.begin);
    if (call.empty()) return text;
    return text + fmt::format("{} may be freed, or shorter than its count and datatype say\n",
                              !writing   ? "a buffer"
                              : *writing ? "a receive buffer or another result"
                                         : "a send buffer or another input");
}

survey::Crash examine(const CrashRecord& record, std::string_view python_traceback) {
    Registers registers(record.registers);
    survey::Crash crash{.rank = record.rank, .cause = cause_of(record.signal, registers)};
    const std::optional<std::uint64_t> address = faulty_address(record.signal);
    const bool is_wild_call = address == registers.program_counter;
    if (is_wild_call) registers.undo_call(read_word);
    try {
        crash.stack = stack_of_crashed(getppid(), registers, read_word, record.call);
    } catch (const std::runtime_error& error) {
        crash.stack = {{.name = fmt::format("an unknown place: {}", error.what())}};
        if (*record.call) crash.stack.insert(crash.stack.begin(), {.name = record.call});
    }
    if (address)
        crash.detail = is_wild_call ? fmt::format("it called the address {:#x}\n", *address)
                                    : describe_address(*address, record, call_at_fault(crash.stack));
    crash.stack = survey::presentable(std::move(crash.stack), survey::parse_python_traceback(python_traceback),
                                      most_frames_before_python);
    return crash;
}

// With no mpiexec to gather them, the first of a machine's ranks that crash alike speaks for all. The others wait too,
// or their launcher would kill it.
void print_once_for_machine(const survey::Crash& crash, std::uint32_t job) {
    constexpr Nanoseconds time_for_others = 200'000'000;
    const std::size_t kind = std::hash<std::string>()(crash.cause + launch::encode(crash.stack));
    const std::string text = survey::describe_crashes({crash});
    const Descriptor claim = launch::claim_locally(fmt::format("tern-crash-{:x}-{:x}", job, kind));
    std::fputs(claim ? text.c_str() : fmt::format("tern: rank {} crashed in the same way\n", crash.rank).c_str(),
               stderr);
    sleep_for(time_for_others);
}

}  // namespace

void report_crash() {
    std::string input(64_KiB, '\0');  // the pipe has all of it already
    input.resize(std::max<ssize_t>(read(STDIN_FILENO, input.data(), input.size()), 0));
    CrashRecord record{};
    if (input.copy(reinterpret_cast<char*>(&record), sizeof record) != sizeof record)
        throw std::runtime_error("there is no record of a crash");
    const survey::Crash crash = examine(record, std::string_view(input).substr(sizeof record));
    const std::string request = fmt::format("cmd=crash report={}\n", launch::to_hex(launch::encode(crash)));
    if (!launch::send_all(record.mpiexec, request)) print_once_for_machine(crash, record.job);
}

}  // namespace tern::stacks
