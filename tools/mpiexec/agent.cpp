#include "mpiexec/agent.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <algorithm>

#include "base/error.hpp"

namespace tern::mpiexec {
namespace {

// What the ranks started and left running, such as the `gzip` that their output went to, gets this long to end.
constexpr Nanoseconds time_for_leftovers = 2 * second;
constexpr Nanoseconds time_for_leftovers_after_fault = 100 * millisecond;

}  // namespace

Agent::Agent(Plan plan, Superior superior) : plan_(std::move(plan)), superior_(std::move(superior)) {}

void Agent::start(std::optional<int> input) try {
    const Environment environment = Environment::of_this_process();
    start_branches(environment);
    if (plan_.here.machine == Host::no_machine) return;

    node_.emplace(plan_);
    if (!input && plan_.here.machine == 0) input = open_input_pipe();
    node_->start(environment, input.value_or(-1), [this](int index) {
        return superior_of([this, index](const Message& answer) { node_->ranks()[index].answer(answer); });
    });
    input_read_end_ = {};
} catch (const Error& error) {
    constexpr int cannot_execute = 127;
    const std::string place = plan_.here.name.empty() ? "" : fmt::format("on host {}: ", plan_.here.name);
    superior_.tell({Message::Kind::failure, error.error_class() == ErrorClass::spawn ? cannot_execute : 1,
                    fmt::format("mpiexec: {}{}", place, error.what())});
}

// The first host of each run of hosts answers for the rest of that run.
void Agent::start_branches(const Environment& environment) {
    const std::vector<Host> hosts = std::exchange(plan_.below, {});
    const long count = std::min<long>(std::ssize(hosts), plan_.launcher.fan_out);
    for (long index = 0; index < count; ++index) {
        const auto first = hosts.begin() + index * std::ssize(hosts) / count;
        Plan part = plan_;
        part.here = *first;
        part.below.assign(first + 1, hosts.begin() + (index + 1) * std::ssize(hosts) / count);
        branches_.emplace_back(part, environment.assignments(),
                               superior_of([this, index](const Message& answer) { branches_[index].send(answer); }));
    }
}

Superior Agent::superior_of(const Recipient& reply) {
    return {[this, reply](const Message& message) { collect(message, reply); }, superior_.congested};
}

void Agent::collect(const Message& message, const Recipient& reply) {
    switch (message.kind) {
        case Message::Kind::joined:
            if (std::exchange(reported_joined_, true)) return;
            break;
        case Message::Kind::absent:
            if (std::exchange(reported_absent_, true)) return;
            break;
        case Message::Kind::fence:
            at_fence_.push_back(reply);
            if (at_fence_.size() < branches_.size() + (node_ ? node_->size() : 0)) return;
            break;
        case Message::Kind::get:
            if (answers_.contains(message.key)) return reply(answers_[message.key]);
            asking_[message.key].push_back(reply);
            if (asking_[message.key].size() > 1) return;
            break;
        default: break;
    }
    superior_.tell(message);
}

void Agent::obey(const Message& message) {
    switch (message.kind) {
        case Message::Kind::fenced:
            for (const Recipient& reply : std::exchange(at_fence_, {})) reply(message);
            break;
        case Message::Kind::value:
            if (!message.text.empty()) answers_[message.key] = message;
            for (const Recipient& reply : asking_[message.key]) reply(message);
            asking_.erase(message.key);
            break;
        case Message::Kind::input:
            if (plan_.here.machine != 0 && !branches_.empty()) branches_.front().send(message);
            if (input_pipe_ && message.text.empty()) input_pipe_->close();
            if (input_pipe_) unwritten_input_ += message.text;
            break;
        case Message::Kind::signal:
            for (Branch& branch : branches_) branch.send(message);
            if (!node_) break;
            for (const Rank& rank : node_->ranks()) rank.signal(message.number, false);
            break;
        case Message::Kind::stop: stop(message.number); break;
        default: break;
    }
}

void Agent::stop(int signal) {
    stopping_ = true;
    if (signal != SIGKILL) killer_.expire_within(time_to_stop);
    for (Branch& branch : branches_) branch.stop(signal);
    if (!node_) return;
    for (const Rank& rank : node_->ranks()) rank.signal(signal, true);
}

void Agent::reap_children() {
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (Branch& branch : branches_) branch.child_exited(child);
        if (!node_) continue;
        for (Rank& rank : node_->ranks()) rank.child_exited(child, status);
    }
}

bool Agent::finish_if_done() {
    if (finished_) return true;
    if (!std::all_of(branches_.begin(), branches_.end(), std::mem_fn(&Branch::ended))) return false;
    if (node_ && std::any_of(node_->ranks().begin(), node_->ranks().end(), std::mem_fn(&Rank::running))) return false;
    if (!leftovers_are_due_ && !descendants().empty()) {
        leftovers_timer_.expire_within(stopping_ ? time_for_leftovers_after_fault : time_for_leftovers);
        return false;
    }

    kill_descendants();
    if (node_) {
        for (Rank& rank : node_->ranks()) rank.drain_output();
    }
    return finished_ = true;
}

int Agent::open_input_pipe() {
    Pipe pipe = open_pipe();
    fcntl(pipe.write_end.get(), F_SETFL, O_NONBLOCK);
    input_pipe_.emplace(
        std::move(pipe.write_end), POLLOUT, [this] { write_input(); }, [this] { return !unwritten_input_.empty(); });
    input_read_end_ = std::move(pipe.read_end);
    return input_read_end_.get();
}

// Once rank 0 has closed its input, we stop asking for more.
void Agent::write_input() {
    const ssize_t written = write(input_pipe_->descriptor(), unwritten_input_.data(), unwritten_input_.size());
    if (written < 0 && errno != EAGAIN) input_pipe_->close();
    if (written < 0) return;
    unwritten_input_.erase(0, written);
    if (unwritten_input_.empty()) superior_.tell({Message::Kind::input_taken});
}

}  // namespace tern::mpiexec
