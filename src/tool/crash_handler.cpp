// All but the installation runs in a signal handler, perhaps inside malloc: it must not allocate or take a lock.
#include "tool/crash_handler.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <csetjmp>

#include "launch/mpiexec_client.hpp"
#include "survey/crash.hpp"
#include "survey/python_frames.hpp"
#include "survey/stack_tool.hpp"
#include "tool/contexts.hpp"

namespace tern::tool {
namespace {

using survey::CrashRecord;

// It costs nothing until it is used. Handlers that the program installs later may come to run on it too.
constexpr std::size_t handler_stack_bytes = 128_KiB;
constexpr int patience_milliseconds = 10'000;

constinit pid_t rank_process = 0;
constinit int mpiexec_connection = -1;
constinit std::atomic<long> crashed_thread = 0;
constinit sigjmp_buf* after_second_fault = nullptr;

void on_crash(int number, siginfo_t* signal, void* context);

bool has_our_handler(int number) {
    struct sigaction action {};
    return sigaction(number, nullptr, &action) == 0 && action.sa_sigaction == on_crash;
}

// For a look at memory that the program may have overwritten.
void try_looking(auto look) {
    sigset_t faults, before;
    sigemptyset(&faults);
    for (const int number : {SIGSEGV, SIGBUS})
        if (has_our_handler(number)) sigaddset(&faults, number);
    sigjmp_buf escape;
    after_second_fault = &escape;
    if (sigsetjmp(escape, 1) == 0) {
        sigprocmask(SIG_UNBLOCK, &faults, &before);
        look();
        sigprocmask(SIG_SETMASK, &before, nullptr);
    }
    after_second_fault = nullptr;
}

void note_call_and_transfer(CrashRecord& record) {
    const char* call = core_lock.biased_to_caller() ? core_lock.holder() : nullptr;
    if (call) std::string_view(call).copy(record.call, sizeof record.call - 1);
    Request::for_each([&](const Request& request) {
        if ((!is_pending_send(request) && !is_pending_receive(request)) || !request.type) return;
        const Buffer buffer = request.buffer();
        if (channel_of(request.envelope) != Channel::user || buffer.count == 0 || buffer.type->extent() < 0) return;
        const auto begin = reinterpret_cast<std::uintptr_t>(buffer.data());
        const Count bytes = (buffer.count - 1) * buffer.type->extent() + buffer.type->true_extent();
        if (reinterpret_cast<std::uintptr_t>(record.signal.si_addr) - begin < static_cast<std::uintptr_t>(bytes))
            record.transfer = {begin, bytes, is_pending_send(request)};
    });
}

// Unlike fork(), vfork() runs no handlers and takes no locks.
void start_stack_tool(int input, int output) {
    char path[PATH_MAX];
    char* const words[] = {path, const_cast<char*>("crash"), nullptr};
    if (!survey::find_stack_tool(path) || vfork() != 0) return;
    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    fcntl(mpiexec_connection, F_SETFD, 0);
    execve(path, words, &words[2]);
    _exit(1);
}

// Until the tool ends. The kernel reads the memory, so a bad address is no fault; sanitizers are left out of that.
void serve_memory(int socket) {
    pollfd request{socket, POLLIN, 0};
    std::uintptr_t address = 0;
    while (poll(&request, 1, patience_milliseconds) > 0 && read(socket, &address, sizeof address) > 0)
        if (syscall(SYS_write, socket, address, CrashRecord::block_bytes) < 0) send(socket, "", 1, MSG_NOSIGNAL);
}

void report_crash(const siginfo_t& signal, const ucontext_t& context) {
    int pipe[2], sockets[2];
    if (pipe2(pipe, O_CLOEXEC | O_NONBLOCK) != 0) return;
    const Descriptor tools_input(pipe[0]), records(pipe[1]);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0) return;
    const Descriptor own_end(sockets[0]);

    CrashRecord record{launch::job().id, launch::job().rank, mpiexec_connection, signal, context.uc_mcontext};
    try_looking([&] { note_call_and_transfer(record); });
    if (write(records.get(), &record, sizeof record) < 0) return;
    try_looking([&] { survey::write_python_traceback(records.get()); });
    start_stack_tool(tools_input.get(), Descriptor(sockets[1]).get());
    serve_memory(own_end.get());
}

// The signal comes again as the handler returns, so a core file shows the fault itself.
void on_crash(int number, siginfo_t* signal, void* context) {
    const long thread = syscall(SYS_gettid);
    if (getpid() == rank_process) {
        long first = 0;
        if (crashed_thread.compare_exchange_strong(first, thread))
            report_crash(*signal, *static_cast<ucontext_t*>(context));
        else if (first != thread)
            sleep_for(2'000'000LL * patience_milliseconds);  // the first is about to end the process
        else if (after_second_fault)
            siglongjmp(*after_second_fault, 1);
    }
    std::signal(number, SIG_DFL);
    syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, number, signal);
}

}  // namespace

void install_crash_handler() {
    if (rank_process != 0) return;
    const ErrnoKeeper keeper;
    rank_process = getpid();
    if (const launch::MpiexecClient* mpiexec = launch::launching_mpiexec()) mpiexec_connection = mpiexec->connection();

    struct sigaction ours {};
    ours.sa_sigaction = on_crash;
    sigfillset(&ours.sa_mask);  // mpiexec's SIGTERM, after another rank's crash, must not cut the report short
    bool needs_stack = false;
    for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
        struct sigaction present {};
        if (sigaction(number, nullptr, &present) != 0 || present.sa_handler != SIG_DFL) continue;
        // Only an overflow needs another stack, and on one AddressSanitizer's vfork() faults.
        ours.sa_flags = number == SIGSEGV ? SA_SIGINFO | SA_ONSTACK : SA_SIGINFO;
        sigaction(number, &ours, nullptr);
        needs_stack |= number == SIGSEGV;
    }

    stack_t stack{};
    if (!needs_stack || sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
    stack = {mmap(nullptr, handler_stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0),
             0, handler_stack_bytes};
    if (stack.ss_sp != MAP_FAILED) sigaltstack(&stack, nullptr);
}

}  // namespace tern::tool
