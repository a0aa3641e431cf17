#include "mpiexec/rank.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>

#include <csignal>

#include "base/error.hpp"
#include "launch/archive.hpp"
#include "launch/text.hpp"
#include "mpiexec/proctable.hpp"
#include "mpiexec/roster.hpp"

namespace tern::mpiexec {
namespace {

using Kind = Message::Kind;

// A member's end shows first as a closed connection. Its wrapper gets this long to exit and so tell us the status.
constexpr Nanoseconds wait_for_wrapper = 500 * millisecond;
constexpr std::size_t longest_request = 8 << 20;
constexpr int most_ranks_on_terminals = 256;  // pseudo-terminals are few, and shared by the whole machine

// A pipe that looks like a terminal, so that programs in any language flush each line.
Pipe open_terminal() {
    Descriptor master(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
    if (!master || unlockpt(master.get()) != 0) return open_pipe();
    Descriptor slave(ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
    termios modes{};
    if (tcgetattr(slave.get(), &modes) != 0) return open_pipe();
    modes.c_oflag &= ~OPOST;
    tcsetattr(slave.get(), TCSANOW, &modes);
    return {std::move(master), std::move(slave)};
}

}  // namespace

std::string key_in(const launch::PmiLine& request) { return fmt::format("{}/{}", request["kvsname"], request["key"]); }

std::string get_result(const Message& value) {
    return value.text.empty() ? "cmd=get_result rc=-1" : "cmd=get_result rc=0 value=" + value.text;
}

Rank::Rank(const Plan& plan, int number, std::string name, Superior superior)
    : plan_(plan), number_(number), name_(std::move(name)), superior_(std::move(superior)) {}

void Rank::start(Command command) {
    Descriptor output;
    Descriptor error_output;
    if (!plan_.shares_output) {
        const bool terminal = plan_.output_to_terminal && number_ < most_ranks_on_terminals;
        output = capture(output_, Kind::output, terminal ? open_terminal() : open_pipe());
        error_output = capture(error_output_, Kind::error_output, open_pipe());
        command.streams[STDOUT_FILENO] = output.get();
        command.streams[STDERR_FILENO] = error_output.get();
    }
    process_ = start_process(command);
}

// Forwards what comes through the pipe, and returns the end to write to.
Descriptor Rank::capture(std::optional<Watch>& watch, Kind kind, Pipe pipe) {
    const auto forward = [this, &watch, kind] {
        Message message{kind, number_};
        if (!read_some(watch->descriptor(), message.text)) watch->close();
        superior_.tell(message);
    };
    watch.emplace(std::move(pipe.read_end), POLLIN, forward, [this] { return !superior_.congested(); });
    return std::move(pipe.write_end);
}

void Rank::drain_output() {
    constexpr int most_reads = 64;  // in case a process that we could not kill goes on writing
    for (std::optional<Watch>* watch : {&output_, &error_output_}) {
        if (!*watch) continue;
        for (int reads = 0; reads < most_reads && (*watch)->serve_if_ready(); ++reads) {
        }
        (*watch)->close();
    }
}

void Rank::connect(launch::Caller caller) {
    member_ = caller.process;
    connection_.emplace(std::move(caller.socket), POLLIN, [this] { read_requests(); });
}

void Rank::adopt(launch::Caller caller) {
    adopted_ = true;
    connect(std::move(caller));
}

void Rank::admit(launch::Caller caller, const std::string& welcome, int node_memory) {
    connect(std::move(caller));
    std::vector descriptors{node_memory};
    std::array<Descriptor, 2> news;
    if (plan_.tolerates_failures()) {
        news = launch::open_socket_pair(ErrorClass::other);
        news_.emplace(std::move(news[0]), plan_.losses);
        descriptors.push_back(news[1].get());
    }
    is_wrapped_ = member_ != process_;
    if (!is_wrapped_) {
        reply(welcome, descriptors);
    } else {
        // The kernel kills only our own children when we die.
        Pipe lifeline = open_pipe();
        lifeline_ = std::move(lifeline.write_end);
        descriptors.push_back(lifeline.read_end.get());
        if (plan_.tolerates_failures()) watch_member();
        reply(welcome, descriptors);
        superior_.tell(list_process(*this));
    }
    superior_.tell({Kind::joined});
}

// A process that the member has forked may hold its connection open.
void Rank::watch_member() {
    constexpr long pidfd_open_call = 434;  // on x86-64 and AArch64; older headers lack it
    member_exit_.emplace(Descriptor(static_cast<int>(syscall(pidfd_open_call, member_, 0))), POLLIN, [this] {
        member_exit_->close();
        read_last_requests();
        if (connected()) connection_ended();
    });
}

void Rank::read_requests() {
    if (!read_some(connection_->descriptor(), received_) || received_.size() > longest_request)
        return connection_ended();
    while (const std::optional<launch::PmiLine> request = launch::PmiLine::take_from(received_)) serve(*request);
}

void Rank::read_last_requests() {
    while (connected() && connection_->serve_if_ready()) {
    }
}

void Rank::connection_ended() {
    connection_->close();
    if (adopted_ && std::exchange(active_, false)) superior_.tell({Kind::failure, 0});
    if (is_unfinished()) vanished_.expire_within(wait_for_wrapper);
    report_fate();
}

void Rank::set_active(bool active) {
    active_ = active;
    finalised_ = !active;
    if (plan_.tolerates_failures()) superior_.tell({active ? Kind::activated : Kind::finalised, number_});
}

void Rank::ask_for_release(const launch::PmiLine& request) const {
    ReleaseRequest wish{request.number("serial")};
    for (const std::string_view job : launch::split(request["jobs"], ","))
        wish.jobs.push_back(launch::to_number<std::uint32_t>(job).value_or(0));
    superior_.tell({Kind::release_wanted, number_, launch::encode(wish)});
}

void Rank::serve(const launch::PmiLine& request) {
    const std::string_view command = request["cmd"];
    if (command == "active") {
        set_active(request["now"] == "1");
    } else if (command == "release") {
        ask_for_release(request);
    } else if (command == "all_needed") {
        superior_.tell({Kind::all_needed});
    } else if (command == "spoil") {
        superior_.tell({Kind::late_status, 1});
    } else if (command == "put") {
        superior_.tell({.kind = Kind::put, .text = std::string(request["value"]), .key = key_in(request)});
        reply("cmd=put_result rc=0");
    } else if (command == "get") {
        superior_.tell({.kind = Kind::get, .key = key_in(request)});
    } else if (command == "barrier_in") {
        at_fence_ = true;
        superior_.tell({Kind::fence});
    } else if (command == "spawn") {
        superior_.tell({.kind = Kind::spawn, .text = launch::from_hex(request["request"])});
    } else if (command == "abort") {
        aborted_ = true;
        superior_.tell({Kind::failure, request.number("exitcode"), launch::from_hex(request["message"]), stack_});
    } else if (command == "stack") {
        stack_ = launch::from_hex(request["frames"]);
    } else if (command == "crash") {
        superior_.tell({.kind = Kind::crashed, .text = launch::from_hex(request["report"])});
    } else {
        fail_job(1, fmt::format("sent the unknown request \"{:.80}\"", request.text()));
    }
}

void Rank::answer(const Message& message) {
    if (message.kind == Kind::released) {
        if (news_) news_->release(launch::decode<int>(message.text));
        return;
    }
    at_fence_ = false;
    if (message.kind == Kind::fenced)
        reply("cmd=barrier_out");
    else if (message.kind == Kind::spawned)
        reply(message.text.empty() ? fmt::format("cmd=spawn_result rc=0 id={}", message.job)
                                   : "cmd=spawn_result rc=-1 message=" + launch::to_hex(message.text));
    else
        reply(get_result(message));
}

void Rank::send_news() {
    if (news_) news_->flush();
}

// If the member has gone, its end is judged in due course.
void Rank::reply(const std::string& line, std::span<const int> descriptors) const {
    if (connected()) launch::send_all(connection_->descriptor(), line + '\n', descriptors);
}

void Rank::signal(int number, bool wrapper_too) const {
    const bool wrapped = connected() && member_ != process_ && member_ != 0;
    if (process_ != 0 && (wrapper_too || !wrapped)) kill(process_, number);  // first, or a shell would comment
    if (wrapped) kill(member_, number);
}

void Rank::child_exited(pid_t child, int wait_status) {
    if (child != process_) return;
    process_ = 0;
    read_last_requests();
    if (member_ == child) connection_->close();  // a process that it forked may hold the other end
    judge(wait_status);
    has_been_judged_ = true;
    report_fate();
}

void Rank::judge(int wait_status) {
    const int status = shell_status(wait_status);
    if (WIFSIGNALED(wait_status)) {
        const int signal = WTERMSIG(wait_status);
        return fail_job(status, fmt::format("was killed by {}{}", describe_signal(signal),
                                            signal == SIGKILL ? ", perhaps for lack of memory" : ""));
    }

    std::string exit = fmt::format("exited with status {}", status);
    if (status > 128 && status < 128 + SIGRTMIN)
        exit += fmt::format(", a shell's report of {},", describe_signal(status - 128));
    if (!taken() && status == 0)
        superior_.tell({Kind::absent, number_, name_});
    else if (!taken())
        fail_job(status, exit + " before any call of MPI_Init");
    else if (is_unfinished() && (status != 0 || !connected()))
        fail_job(std::max(status, 1), exit + " without calling MPI_Finalize");
    else if (status != 0)
        superior_.tell({Kind::late_status, status});
}

void Rank::fail_job(int status, const std::string& what) {
    active_ = false;
    if (!plan_.tolerates_failures())
        return superior_.tell({Kind::failure, status, fmt::format("mpiexec: {} {}", name_, what)});
    if (std::exchange(has_failed_, true)) return;
    superior_.tell({Kind::obituary, status, fmt::format("mpiexec: lost {}, which {}", name_, what)});
    lifeline_ = {};
    if (process_ != 0 && !is_wrapped_) kill(process_, SIGKILL);
    report_fate();
}

// Our own child has ended when we have reaped it, and a member under a wrapper when its connection has.
void Rank::report_fate() {
    if (!plan_.tolerates_failures() || fate_ != Fate::open || aborted_ || connected()) return;
    if (!has_been_judged_ && !is_wrapped_) return;
    if (has_failed_ || is_unfinished()) {
        fate_ = Fate::died;
        lifeline_ = {};
        news_.reset();
        superior_.tell({Kind::died, number_});
    } else if (has_been_judged_ && taken()) {
        fate_ = Fate::exited;
        superior_.tell({Kind::exited, number_});
    }
}

}  // namespace tern::mpiexec
