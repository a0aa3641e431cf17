#include "mpiexec/branch.hpp"

#include <fmt/core.h>

#include <csignal>

#include "launch/archive.hpp"
#include "launch/text.hpp"
#include "mpiexec/environment.hpp"
#include "mpiexec/port.hpp"
#include "mpiexec/process.hpp"
#include "mpiexec/shell.hpp"

namespace tern::mpiexec {
namespace {

constexpr std::size_t last_words_bytes = 600;
constexpr Nanoseconds wait_for_last_words = 500 * millisecond;
// ssh stays for as long as something that a login script has started holds its output.
constexpr Nanoseconds time_for_logout = 2 * second;
// If only the connection has broken, the agent finds that out as we do, and kills its ranks.
constexpr Nanoseconds time_to_kill_ranks = 100 * millisecond;
// The job has failed by then, and a stopped agent must not keep mpiexec from saying so.
constexpr int stopping_patience_seconds = 4;

// The user's words are in no command line: they follow in the plan.
Words agent_command(const Launcher& launcher, const std::string& host) {
    Words command = launcher.command;
    const auto add = [&](std::initializer_list<std::string> words) { command.insert(command.end(), words); };
    if (launcher.kind == Launcher::Kind::ssh) {
        if (command.empty()) add({"ssh"});
        if (("/" + command[0]).ends_with("/ssh")) add({"-x", "-T", "-oBatchMode=yes"});
        add({host, fmt::format("exec {} {}", quote_for_shell(own_executable()), agent_flag)});
    } else {
        add({own_executable(), agent_flag});
    }
    return command;
}

Charges charges_of(const Plan& plan) {
    const launch::Placement placement = launch::Placement::parse(plan.mapping, plan.size).value();
    Charges charges{plan.id};
    const auto add = [&](const Host& host) {
        for (int index = 0; host.machine != Host::no_machine && index < placement.ranks_on(host.machine); ++index)
            charges.ranks.push_back(placement.rank_at({host.machine, index}));
    };
    add(plan.here);
    for (const Host& host : plan.below) add(host);
    return charges;
}

}  // namespace

std::string with_quotation(std::string text, std::string_view words) {
    for (const std::string_view line : launch::split(words, "\r\n")) text.append("\n    ").append(line);
    return text;
}

Branch::Branch(const Plan& plan, const Launcher& launcher, Superior superior)
    : host_(plan.here.name.empty() ? launch::host_name() : plan.here.name),
      contact_(plan.here.contact),
      superior_(std::move(superior)),
      is_remote_(launcher.kind != Launcher::Kind::fork) {
    if (plan.tolerates_failures()) charges_ = charges_of(plan);
    if (contact_.empty()) {
        start_agent(launcher);
    } else {
        const Descriptor socket = connect_to(contact_);
        open_link(duplicate(socket.get()), duplicate(socket.get()), {});
    }
    send({Message::Kind::plan, launcher.kind == Launcher::Kind::ssh && contact_.empty(), launch::encode(plan)});
}

void Branch::start_agent(const Launcher& launcher) {
    Pipe down = open_pipe();
    Pipe up = open_pipe();
    Pipe errors = open_pipe();
    const Words command = agent_command(launcher, host_);
    process_ = start_process({.file = command[0],
                              .arguments = command,
                              .environment = Environment::of_this_process().assignments(),
                              .streams = {down.read_end.get(), up.write_end.get(), errors.write_end.get()},
                              .detached = true});
    open_link(std::move(up.read_end), std::move(down.write_end), std::move(errors.read_end));
}

void Branch::open_link(Descriptor incoming, Descriptor outgoing, Descriptor errors) {
    link_.emplace(std::move(incoming), std::move(outgoing), superior_patience_seconds,
                  Link::Handlers{[this](const Message& message) { receive(message); },
                                 [this](Link::End how) { link_ended(how); }, superior_.congested},
                  contact_.secret);
    diagnostics_.emplace(std::move(errors), POLLIN, [this] { read_diagnostics(); });
}

void Branch::send(const Message& message) {
    if (message.kind == Message::Kind::fenced) at_fence_ = false;
    if (message.kind == Message::Kind::id && charges_) charges_->spawned_jobs.push_back(message.job);
    link_->send(message);
}

void Branch::stop(int signal) {
    link_->give_up_after_silence(stopping_patience_seconds);
    send({Message::Kind::stop, signal});
    if (link_->greeted()) return;
    link_->close();
    conclude();
}

void Branch::child_exited(pid_t child) {
    if (child == process_) process_ = 0;
}

void Branch::receive(const Message& message) {
    if (message.kind == Message::Kind::done) {
        done_ = true;
    } else if (message.kind == Message::Kind::finished) {
        link_->close();
        diagnostics_->close();
        conclusion_.expire_within(time_for_logout);
    } else {
        started_ |= message.kind == Message::Kind::started;
        at_fence_ |= message.kind == Message::Kind::fence;
        superior_.tell(message);
    }
}

void Branch::link_ended(Link::End how) {
    fault_ = link_->greeted() ? fmt::format("lost host {}", host_) : fmt::format("cannot start on host {}", host_);
    if (how == Link::End::silent) fault_ += fmt::format(": no answer for {} s", link_->patience_seconds());
    if (!link_->greeted() && !contact_.empty())
        fault_ += fmt::format(": {} cannot reach its agent at {}, port {}; a firewall may be in the way",
                              launch::host_name(), contact_.address, contact_.port);
    if (charges_ && link_->greeted()) {
        diagnostics_->close();
        return conclusion_.expire_within(is_remote_ && how == Link::End::closed ? time_to_kill_ranks : 0);
    }
    const bool words_may_come = diagnostics_->is_open() || !contact_.empty();  // those of srun reach its Step
    conclusion_.expire_within(how == Link::End::closed && words_may_come ? wait_for_last_words : 0);
}

void Branch::read_diagnostics() {
    if (!read_some(diagnostics_->descriptor(), last_words_)) {
        diagnostics_->close();
        if (!link_->is_open()) conclude();
    }
    last_words_.erase(0, last_words_.size() - std::min(last_words_.size(), last_words_bytes));
}

void Branch::conclude() {
    diagnostics_->close();
    if (process_ != 0) kill(process_, SIGTERM);
    if (fault_.empty()) return;
    if (charges_ && link_->greeted()) return report_loss();
    const std::string text = with_quotation(std::exchange(fault_, {}), last_words_);
    if (!link_->greeted()) return superior_.tell({Message::Kind::refused, 1, text});
    superior_.tell({contact_.empty() ? Message::Kind::failure : Message::Kind::lost, 1, "mpiexec: " + text});
}

// In one line. Nobody waits for the start of ranks that are lost.
void Branch::report_loss() {
    superior_.tell({Message::Kind::host_lost, 1, "mpiexec: " + std::exchange(fault_, {}), launch::encode(*charges_)});
    if (!started_) superior_.tell({.kind = Message::Kind::started, .job = charges_->job});
}

}  // namespace tern::mpiexec
