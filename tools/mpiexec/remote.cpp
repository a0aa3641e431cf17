#include "mpiexec/remote.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "launch/archive.hpp"
#include "launch/text.hpp"
#include "mpiexec/agent.hpp"
#include "mpiexec/port.hpp"
#include "mpiexec/tasks.hpp"

namespace tern::mpiexec {
namespace {

// Returns in a child. The parent holds the link open until it has killed all that a dead agent leaves behind, and the
// child ends its ranks if the parent dies. So the link's end shows that none of them runs.
void go_on_under_guard() {
    const pid_t guard = getpid();
    const pid_t agent = fork();
    if (agent < 0) fail_with_errno(ErrorClass::other, "cannot start the agent");
    if (agent == 0) {
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        if (getppid() != guard) _exit(1);
        return;
    }
    sigset_t signals;
    sigprocmask(SIG_BLOCK, nullptr, &signals);
    int status = 0;
    while (waitpid(agent, &status, WNOHANG) == 0) {
        if (const int signal = sigwaitinfo(&signals, nullptr); signal > 0 && signal != SIGCHLD) kill(agent, signal);
    }
    if (status != 0) kill_descendants();
    _exit(shell_status(status));
}

class RemoteAgent {
public:
    RemoteAgent(Descriptor incoming, Descriptor outgoing)
        : link_(std::move(incoming), std::move(outgoing), agent_patience_seconds,
                {[this](const Message& message) { receive(message); }, [this](Link::End) { superior_lost(); }}) {}

    int run() {
        run_until([this] { return agent_ ? agent_->finish_if_done() : !link_.is_open(); });
        link_.send({Message::Kind::finished});
        // If we closed a socket first, the next heartbeat would reset it, and what is not yet sent would be lost.
        run_until([this] { return !link_.is_open(); });
        return 0;
    }

private:
    void receive(const Message& message) {
        if (agent_) return agent_->obey(message);

        if (message.number != 0) link_.set_carrier(std::string(launch::variable("SSH_CONNECTION")));
        auto plan = launch::decode<Plan>(message.text);
        host_ = plan.here.name;
        tolerates_failures_ = plan.tolerates_failures();
        if (tolerates_failures_) go_on_under_guard();
        adopt_default_variables(plan.launcher.batch_job);
        agent_.emplace(std::move(plan), Superior{[this](const Message& report) { link_.send(report); },
                                                 [this] { return link_.congested(); }});
        agent_->start();
    }

    void superior_lost() {
        if (agent_) agent_->stop({SIGKILL});
    }

    void on_signal() {
        const int signal = read_signal(signals_.descriptor()).number;
        if (signal == SIGCHLD && agent_) agent_->reap_children();
        if (signal == SIGCHLD || signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGTSTP) return;
        if (tolerates_failures_) {  // the host is going down, and the job need not
            kill_descendants();
            _exit(128 + signal);
        }
        link_.send({Message::Kind::failure, 128 + signal,
                    fmt::format("mpiexec: the job was ended on host {} by {}", host_, describe_signal(signal))});
    }

    std::string host_;
    bool tolerates_failures_ = false;
    Watch signals_{become_supervisor(), POLLIN, [this] { on_signal(); }};
    Link link_;
    std::optional<Agent> agent_;
};

// Writes the report with `send`. Returns the superior's connection, or nothing if `lifeline` comes to its end first.
Descriptor meet_superior(const std::string& starter_address, std::string_view host, Descriptor lifeline,
                         const std::function<void(const std::string&)>& send) {
    Descriptor superior;
    const Port port(starter_address, draw_secret(), [&](Descriptor caller) { superior = std::move(caller); });
    Watch watch(std::move(lifeline), POLLIN, [&watch] {
        std::string ignored;
        if (!read_some(watch.descriptor(), ignored)) watch.close();
    });
    send(report_of(port.contact(), host));
    run_until([&] { return superior || !watch.is_open(); });
    return superior;
}

std::string read_secret(const std::string& source) {
    std::string secret(source == secret_on_input ? "" : launch::variable(source.c_str()));
    while (source == secret_on_input && !secret.ends_with('\n') && read_some(STDIN_FILENO, secret)) continue;
    if (secret.empty())
        fail(ErrorClass::other, "the scheduler has not passed on {}",
             source == secret_on_input ? "standard input" : source);
    return secret.substr(0, secret.find('\n'));
}

// A scheduler may kill all tasks when one fails, which is needed only until the superior is there to notice. From then
// on it would hide which agent was lost, so the agent goes on in a child, and the task ends well whatever becomes of
// that.
int serve_in_child(Descriptor socket) {
    if (!socket) return 0;
    const pid_t agent = fork();
    if (agent < 0) fail_with_errno(ErrorClass::other, "cannot start the agent");
    if (agent == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        Descriptor outgoing = duplicate(socket.get());
        return RemoteAgent(std::move(socket), std::move(outgoing)).run();
    }
    socket = {};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);  // the scheduler's signals are the agent's to handle
    waitpid(agent, nullptr, 0);
    return 0;
}

}  // namespace

int serve_as_agent() { return RemoteAgent(duplicate(STDIN_FILENO), duplicate(STDOUT_FILENO)).run(); }

int serve_in_step() {
    if (launch::to_number(launch::variable("SLURM_LOCALID")).value_or(0) > 0) return 0;  // it only claims GPUs
    const std::string srun_address(launch::variable("SLURM_LAUNCH_NODE_IPADDR"));
    if (srun_address.empty()) fail(ErrorClass::other, "srun has not set SLURM_LAUNCH_NODE_IPADDR");
    const auto send = [](const std::string& report) {
        if (write(STDOUT_FILENO, report.data(), report.size()) < 0)
            fail_with_errno(ErrorClass::other, "cannot write to srun");
    };
    return serve_in_child(
        meet_superior(srun_address, launch::variable("SLURMD_NODENAME"), duplicate(STDIN_FILENO), send));
}

int serve_as_task(Contact starter, const std::string& host, const std::string& secret_source) {
    starter.secret = read_secret(secret_source);
    starter.address = address_of(starter.address);
    Descriptor socket = connect_to(starter);
    const auto send = [&starter, descriptor = socket.get()](const std::string& report) {
        pollfd connected{descriptor, POLLOUT, 0};
        poll(&connected, 1, -1);
        const std::string words = starter.secret + report;
        if (::send(descriptor, words.data(), words.size(), MSG_NOSIGNAL) < 0)
            fail_with_errno(ErrorClass::other,
                            fmt::format("cannot reach mpiexec at {}, port {}", starter.address, starter.port));
    };
    return serve_in_child(meet_superior(starter.address, host, std::move(socket), send));
}

}  // namespace tern::mpiexec
