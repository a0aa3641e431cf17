#include "mpiexec/agent.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "launch/archive.hpp"
#include "mpiexec/planner.hpp"
#include "mpiexec/proctable.hpp"
#include "mpiexec/surveyor.hpp"

namespace tern::mpiexec {
namespace {

// After a fault, what the ranks have left running, such as the `gzip` that their output went to, gets this long to end.
constexpr Nanoseconds time_for_leftovers = 100 * millisecond;

}  // namespace

Agent::Agent(Plan plan, Superior superior) : plan_(std::move(plan)), superior_(std::move(superior)) {}

void Agent::start(Descriptor input) try {
    input_ = std::move(input);
    if (choose_step(plan_))
        start_step();
    else
        start_job();
} catch (const Error& error) {
    refuse(error);
}

void Agent::start_step() {
    const auto started = [this](std::vector<Host> hosts) {
        plan_.below = std::move(hosts);
        start_job();
        for (const Message& message : std::exchange(deferred_, {})) obey(message);
    };
    const auto refused = [this](const std::string& fault) {
        stopping_ = true;
        superior_.tell({Message::Kind::refused, 1, fault});
    };
    step_.emplace(std::exchange(plan_.below, {}), plan_.launcher, Step::Handlers{started, refused});
}

void Agent::start_job() try {
    start_branches();
    if (plan_.here.machine != Host::no_machine) {
        if (!input_ && plan_.takes_input(plan_.here)) input_ = open_input_pipe();
        node_.emplace(plan_, std::move(input_), [this](const Recipient& reply) { return superior_of(reply); });
    }
    if (!plan_.parent_port.empty()) obey({Message::Kind::input});  // a spawned job has none
    start_more_ranks();
} catch (const Error& error) {
    refuse(error);
}

// Many ranks, or a slow file system, must not hold up heartbeats and signals.
void Agent::start_more_ranks() try {
    const Nanoseconds pause = monotonic_time() + second;
    while (ranks_left_to_start()) {
        if (monotonic_time() > pause) return starter_.expire_within(0);
        node_->start_next_rank();
    }
    if (node_) collect(list_processes(plan_, *node_), {});
    collect({Message::Kind::started}, {});
} catch (const Error& error) {
    refuse(error);
}

bool Agent::ranks_left_to_start() const { return node_ && !stopping_ && std::ssize(node_->ranks()) < node_->size(); }

void Agent::refuse(const Error& error) {
    constexpr int cannot_execute = 127;
    stopping_ = true;
    const std::string place = plan_.here.name.empty() ? "" : fmt::format("on host {}: ", plan_.here.name);
    superior_.tell(
        {Message::Kind::refused, error.error_class() == ErrorClass::spawn ? cannot_execute : 1, place + error.what()});
}

// The first host of each run of hosts answers for the rest of that run.
void Agent::start_branches() {
    const std::vector<Host> hosts = std::exchange(plan_.below, {});
    own_branches_ = std::min<std::size_t>(hosts.size(), plan_.launcher.fan_out);
    unstarted_ += own_branches_;
    for (std::size_t index = 0; index < own_branches_; ++index) {
        const auto first = hosts.begin() + index * hosts.size() / own_branches_;
        Plan part = plan_;
        part.here = *first;
        part.below.assign(first + 1, hosts.begin() + (index + 1) * hosts.size() / own_branches_);
        const auto takes_input = [this](const Host& host) { return plan_.takes_input(host); };
        if (takes_input(part.here) || std::ranges::any_of(part.below, takes_input)) input_branch_ = index;
        branches_.emplace_back(part, plan_.launcher, superior_of(replies_to(index)));
    }
}

Recipient Agent::replies_to(std::size_t branch) {
    return [this, branch](const Message& answer) { branches_[branch].send(answer); };
}

// Where failures are tolerated, ranks on other hosts must outlive this one.
void Agent::route_spawn(const Message& message, const Recipient& reply) {
    auto request = launch::decode<launch::SpawnRequest>(message.text);
    const auto stays = [](const launch::SpawnedProgram& each) { return each.hosts.empty() && each.host_file.empty(); };
    if (!plan_.tolerates_failures() || std::ranges::all_of(request.programs, stays)) return spawn(request, reply);
    for (launch::SpawnedProgram& program : request.programs) {
        if (stays(program)) program.hosts = plan_.here.name;
    }
    spawning_at_head_[request.parent_port] = reply;
    superior_.tell({Message::Kind::spawn_at_head, 0, launch::encode(request), request.parent_port, plan_.id});
}

void Agent::spawn(const launch::SpawnRequest& request, const Recipient& reply) try {
    Plan plan = make_spawned_plan(request, plan_);
    collect({Message::Kind::id_wanted, plan.size}, [this, plan, reply](const Message& id) mutable {
        plan.id = id.job;
        start_spawned(std::move(plan), reply);
    });
} catch (const Error& error) {
    reply({.kind = Message::Kind::spawned, .text = error.what()});
}

// The new job's first agent is a second process on this host.
void Agent::start_spawned(Plan plan, const Recipient& reply) try {
    if (stopping_) return;
    plan.losses = plan_.losses;
    plan.other_ranks_here = plan_.other_ranks_here;
    if (node_) plan.other_ranks_here += static_cast<int>(std::ranges::count_if(node_->ranks(), &Rank::running));
    branches_.emplace_back(plan, Launcher{Launcher::Kind::fork}, superior_of_spawned(branches_.size(), plan.id, reply));
} catch (const Error& error) {
    superior_.tell({.kind = Message::Kind::disbanded, .job = plan.id});
    reply({.kind = Message::Kind::spawned, .text = error.what()});
}

// To a spawned job we are the head, as far as its start, its fences and its values go. Its first agent has all of those
// values. If it cannot start, it ends in silence.
Superior Agent::superior_of_spawned(std::size_t branch, std::uint32_t job, const Recipient& spawner) {
    const auto tell = [this, branch, job, spawner, refused = std::make_shared<bool>()](const Message& message) {
        if (*refused) return;
        switch (message.kind) {
            case Message::Kind::refused:
                *refused = true;
                branches_[branch].stop(SIGKILL);
                superior_.tell({.kind = Message::Kind::disbanded, .job = job});
                return spawner({.kind = Message::Kind::spawned, .text = message.text});
            case Message::Kind::started:
                collect({.kind = Message::Kind::all_needed, .job = message.job}, {});  // the parents wait for MPI_Init
                return spawner({.kind = Message::Kind::spawned, .job = job});
            case Message::Kind::fence: return branches_[branch].send({Message::Kind::fenced});
            case Message::Kind::put:
                if (is_service_name(message.key)) break;
                return;
            case Message::Kind::get:
                if (is_service_name(message.key)) break;
                return branches_[branch].send({.kind = Message::Kind::value, .key = message.key});
            default: break;
        }
        collect(message, replies_to(branch));
    };
    return {tell, superior_.congested};
}

Superior Agent::superior_of(const Recipient& reply) {
    return {[this, reply](const Message& message) { collect(message, reply); }, superior_.congested};
}

// Passes a message on, unless an earlier or a later one speaks for it too.
void Agent::collect(Message message, const Recipient& reply) {
    if (message.job == 0) message.job = plan_.id;
    switch (message.kind) {
        case Message::Kind::spawn: return route_spawn(message, reply);
        case Message::Kind::id_wanted: wanting_id_.push_back(reply); break;
        case Message::Kind::release_wanted: awaiting_release_[{message.job, message.number}] = reply; break;
        case Message::Kind::started:
            if (--unstarted_ > 0) return;
            break;
        case Message::Kind::lost:
            if (step_) return superior_.tell({Message::Kind::failure, message.number, step_->explain(message.text)});
            break;
        case Message::Kind::joined:
        case Message::Kind::all_needed:
            if (!reported_.emplace(message.job, message.kind).second) return;
            break;
        case Message::Kind::fence: return at_fence_.push_back(reply);
        case Message::Kind::put: store_.put(message); break;
        case Message::Kind::get:
            if (!store_.get(message.key, reply)) return;
            break;
        default: break;
    }
    superior_.tell(message);
}

// Ranks that have ended are not waited for: a job of sessions goes on without those that never use MPI.
void Agent::pass_fence_on_if_complete() {
    if (at_fence_.empty() || fence_passed_on_ || stopping_ || ranks_left_to_start()) return;
    if (std::any_of(branches_.begin(), branches_.begin() + own_branches_, std::mem_fn(&Branch::holds_up_fence))) return;
    if (node_ && std::ranges::any_of(node_->ranks(), &Rank::holds_up_fence)) return;
    fence_passed_on_ = true;
    superior_.tell({.kind = Message::Kind::fence, .job = plan_.id});
}

void Agent::obey(const Message& message) {
    if (awaits_step() && message.kind != Message::Kind::stop) return deferred_.push_back(message);
    switch (message.kind) {
        case Message::Kind::fenced:
            fence_passed_on_ = false;
            store_.forget_missing();
            for (const Recipient& reply : std::exchange(at_fence_, {})) reply(message);
            break;
        case Message::Kind::value: store_.deliver(message); break;
        case Message::Kind::id: {
            const Recipient oldest = std::move(wanting_id_.at(0));
            wanting_id_.pop_front();
            return oldest(message);
        }
        case Message::Kind::release:
            released_ = true;
            for (Branch& branch : branches_) branch.send(message);
            break;
        case Message::Kind::input:
            if (input_branch_) branches_[*input_branch_].send(message);
            if (input_pipe_ && message.text.empty()) input_pipe_->close();
            if (input_pipe_) unwritten_input_ += message.text;
            break;
        case Message::Kind::signal:
            for (Branch& branch : branches_) branch.send(message);
            if (!node_) break;
            for (const Rank& rank : node_->ranks()) rank.signal(message.number, false);
            break;
        case Message::Kind::survey:
            for (Branch& branch : branches_) branch.send(message);
            if (node_) superior_.tell({Message::Kind::surveyed, message.number, survey_node(plan_, *node_, message)});
            break;
        case Message::Kind::spawned:
            if (auto spawner = spawning_at_head_.extract(message.key)) return spawner.mapped()(message);
            for (Branch& branch : branches_) branch.send(message);
            break;
        case Message::Kind::losses: log_losses(message); break;
        case Message::Kind::released: return awaiting_release_.at({message.job, message.number})(message);
        case Message::Kind::stop: stop({message.number}); break;
        default: break;
    }
}

void Agent::log_losses(const Message& message) {
    for (const Loss loss : launch::decode<std::vector<Loss>>(message.text)) plan_.losses.push_back(loss);
    if (node_) node_->spread_losses();
    for (Branch& branch : branches_) branch.send(message);
}

void Agent::stop(Signal signal) {
    stopping_ = true;
    if (signal.number != SIGKILL) killer_.expire_within(time_to_stop);
    if (awaits_step()) step_->end();
    for (Branch& branch : branches_) branch.stop(signal.number);
    if (!node_ || signal.from_terminal) return;
    for (const Rank& rank : node_->ranks()) rank.signal(signal.number, true);
}

void Agent::reap_children() {
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (step_) step_->child_exited(child);
        for (Branch& branch : branches_) branch.child_exited(child);
        if (!node_) continue;
        for (Rank& rank : node_->ranks()) rank.child_exited(child, status);
    }
}

bool Agent::finish_if_done() {
    if (finished_) return true;
    if (awaits_step()) return false;
    pass_fence_on_if_complete();
    if (step_ && std::all_of(branches_.begin(), branches_.end(), std::mem_fn(&Branch::ended))) {
        step_->end();
        if (!step_->exited()) return false;
    }
    return finished_ = ranks_have_ended() && (stopping_ ? kill_leftovers() : may_leave_leftovers());
}

bool Agent::ranks_have_ended() const {
    if (ranks_left_to_start() || std::any_of(branches_.begin(), branches_.end(), std::mem_fn(&Branch::has_ranks)))
        return false;
    return !node_ || std::none_of(node_->ranks().begin(), node_->ranks().end(), std::mem_fn(&Rank::running));
}

// The job may yet fail on another host, so an agent with leftovers stays for the head's word. It also stays while one
// of them can write to the job's output, which would else die of SIGPIPE.
bool Agent::may_leave_leftovers() {
    const bool is_quiet =
        std::all_of(branches_.begin(), branches_.end(), std::mem_fn(&Branch::exited)) &&
        (!node_ || std::none_of(node_->ranks().begin(), node_->ranks().end(), std::mem_fn(&Rank::has_output)));
    if (is_quiet && descendants().empty()) return true;
    if (!std::exchange(reported_done_, true)) superior_.tell({Message::Kind::done});
    return is_quiet && released_;
}

bool Agent::kill_leftovers() {
    if (!std::all_of(branches_.begin(), branches_.end(), std::mem_fn(&Branch::ended))) return false;
    if (!leftovers_are_due_ && !descendants().empty()) {
        leftovers_timer_.expire_within(time_for_leftovers);
        return false;
    }
    kill_descendants();
    if (node_) {
        for (Rank& rank : node_->ranks()) rank.drain_output();
    }
    return true;
}

Descriptor Agent::open_input_pipe() {
    Pipe pipe = open_pipe();
    fcntl(pipe.write_end.get(), F_SETFL, O_NONBLOCK);
    input_pipe_.emplace(
        std::move(pipe.write_end), POLLOUT, [this] { write_input(); }, [this] { return !unwritten_input_.empty(); });
    return std::move(pipe.read_end);
}

// Once the rank has closed its input, we stop asking for more.
void Agent::write_input() {
    const ssize_t written = write(input_pipe_->descriptor(), unwritten_input_.data(), unwritten_input_.size());
    if (written < 0 && errno != EAGAIN) input_pipe_->close();
    if (written < 0) return;
    unwritten_input_.erase(0, written);
    if (unwritten_input_.empty()) superior_.tell({Message::Kind::input_taken});
}

}  // namespace tern::mpiexec
