#include "mpiexec/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstring>

#include "base/error.hpp"
#include "base/signal_name.hpp"
#include "launch/text.hpp"

namespace tern::mpiexec {
namespace {

struct Inheritance {
    sigset_t blocked_signals;
    rlimit file_limit;
    std::vector<pid_t> children;  // such as the `tee` in: mpiexec ... > >(tee log)
};

constinit Inheritance inherited{};

std::vector<char*> pointers_to(const Words& words) {
    std::vector<char*> pointers;
    for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

// Runs between vfork and exec, so it makes only system calls. Returns only on failure.
void execute(const Command& command, pid_t parent, char** arguments, char** environment) {
    if (command.detached)
        setsid();
    else if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        return;
    for (int stream = 0; stream < 3; ++stream) {
        if (dup2(command.streams[stream], stream) < 0) return;
    }
    if (!command.directory.empty() && chdir(command.directory.c_str()) != 0) return;
    if (command.processors && !command.processors->bind_this_thread()) return;
    setrlimit(RLIMIT_NOFILE, &inherited.file_limit);
    sigprocmask(SIG_SETMASK, &inherited.blocked_signals, nullptr);
    execvpe(command.file.c_str(), arguments, environment);
}

}  // namespace

Descriptor become_supervisor() {
    inherited.children = descendants();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    getrlimit(RLIMIT_NOFILE, &inherited.file_limit);
    const rlimit raised{inherited.file_limit.rlim_max, inherited.file_limit.rlim_max};
    setrlimit(RLIMIT_NOFILE, &raised);

    std::signal(SIGCHLD, SIG_DFL);
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP, SIGPIPE})
        sigaddset(&signals, signal);
    struct sigaction on_hangup {};
    sigaction(SIGHUP, nullptr, &on_hangup);
    if (on_hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);  // nohup stays in force
    sigprocmask(SIG_BLOCK, &signals, &inherited.blocked_signals);

    sigdelset(&signals, SIGPIPE);
    Descriptor source(signalfd(-1, &signals, SFD_CLOEXEC));
    if (!source) fail_with_errno(ErrorClass::other, "cannot watch for signals");
    return source;
}

Signal read_signal(int source) {
    signalfd_siginfo info{};
    if (read(source, &info, sizeof info) < 0) fail_with_errno(ErrorClass::other, "cannot read a signal");
    const int number = static_cast<int>(info.ssi_signo);
    return {number, info.ssi_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT)};
}

void replace_process(const Command& command) {
    execvpe(command.file.c_str(), pointers_to(command.arguments).data(), pointers_to(command.environment).data());
    fail_with_errno(ErrorClass::spawn, "cannot start " + command.file);
}

pid_t start_process(const Command& command) {
    std::vector<char*> arguments = pointers_to(command.arguments);
    std::vector<char*> environment = pointers_to(command.environment);
    const pid_t parent = getpid();
    volatile int error = 0;  // the child shares our memory until it executes the command

    const pid_t child = vfork();
    if (child == 0) {
        execute(command, parent, arguments.data(), environment.data());
        error = errno;
        _exit(127);
    }
    if (child > 0 && error == 0) return child;
    if (child > 0) errno = error;
    fail_with_errno(ErrorClass::spawn, "cannot start " + command.file);
}

Pipe open_pipe() {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) fail_with_errno(ErrorClass::other, "cannot open a pipe");
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor duplicate(int descriptor) {
    Descriptor copy(fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (!copy) fail_with_errno(ErrorClass::other, "cannot duplicate a standard stream");
    return copy;
}

bool read_some(int source, std::string& bytes) {
    char block[64 << 10];  // what a pipe holds
    const ssize_t length = read(source, block, sizeof block);
    if (length > 0) bytes.append(block, length);
    return length > 0 || (length < 0 && errno == EAGAIN);
}

std::vector<pid_t> descendants() {
    const std::string list = launch::read_file("/proc/thread-self/children").value_or("");
    std::vector<pid_t> children;
    for (const std::string_view word : launch::split(list, " ")) {
        const pid_t child = launch::to_number(word).value();
        if (std::count(inherited.children.begin(), inherited.children.end(), child) == 0) children.push_back(child);
    }
    return children;
}

void kill_descendants() {
    for (std::size_t killed = 1; killed > 0;) {
        std::vector<pid_t> generation = descendants();
        std::erase_if(generation, [](pid_t child) { return kill(child, SIGKILL) != 0; });
        for (const pid_t child : generation) waitpid(child, nullptr, 0);
        killed = generation.size();
    }
}

std::string describe_signal(int signal) {
    const char* name = signal_name(signal);
    return name ? fmt::format("{} ({})", name, strsignal(signal)) : fmt::format("signal {}", signal);
}

int shell_status(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

std::string resolve(const std::string& path, const std::string& directory) {
    return path.starts_with('/') ? path : path.empty() ? directory : directory + '/' + path;
}

bool same_file(const std::string& one, const std::string& other) {
    struct stat first {};
    struct stat second {};
    return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

std::string own_executable() {
    char path[PATH_MAX];
    if (!realpath("/proc/self/exe", path)) fail_with_errno(ErrorClass::other, "cannot read /proc/self/exe");
    return path;
}

}  // namespace tern::mpiexec
