#include "mpiexec/head.hpp"

#include <fmt/core.h>

#include <cstring>

#include "launch/archive.hpp"
#include "survey/report.hpp"

namespace tern::mpiexec {
namespace {

constexpr int timeout_status = 124;  // as timeout(1) gives
// After a signal or the time limit, even a stalled reader of our output keeps us no longer than this.
constexpr Nanoseconds time_to_give_up = time_to_stop + 5 * second;

// Reading a terminal from the background would suspend us.
bool may_read_input() {
    const pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground < 0 || foreground == getpgrp();
}

// "ranks 2-4 and 2 spawned ranks"
std::string describe(const std::vector<ProcessId>& processes, std::uint32_t first_job) {
    std::vector<int> ranks;
    for (const ProcessId process : processes) {
        if (process.job == first_job) ranks.push_back(process.rank);
    }
    const std::size_t spawned = processes.size() - ranks.size();
    std::string text = ranks.empty() ? "" : survey::describe_ranks(ranks);
    if (spawned == 0) return text;
    return fmt::format("{}{}{} spawned rank{}", text, ranks.empty() ? "" : " and ", spawned, spawned == 1 ? "" : "s");
}

std::optional<Roster> make_roster(const Plan& plan, Recipient agent) {
    if (!plan.tolerates_failures()) return {};
    Roster roster(std::move(agent));
    roster.enrol(plan.id, plan.size);
    return roster;
}

}  // namespace

Head::Head(Plan plan, OutputStyle style, std::optional<double> timeout_seconds)
    : signals_(become_supervisor(), POLLIN, [this] { on_signal(); }),
      outputs_(plan, std::move(style), [this](int error) { on_write_error(error); }),
      input_is_read_here_(plan.takes_input(plan.here)),
      input_wanted_(plan.input_rank >= 0),
      first_job_id_(plan.id),
      last_job_id_(plan.id),
      proctable_(plan),
      roster_(make_roster(plan, [this](const Message& news) { agent_.obey(news); })),
      agent_(std::move(plan),
             {[this](const Message& message) { handle(message); }, [this] { return outputs_.congested(); }}) {
    if (!input_is_read_here_)
        input_.emplace(
            duplicate(STDIN_FILENO), POLLIN, [this] { forward_input(); },
            [this] { return input_wanted_ && may_read_input(); });
    if (timeout_seconds) {
        timeout_.emplace([this, seconds = *timeout_seconds] {
            surveyor_.survey(attendance_.jobs(), [this, seconds](const survey::JobStates& jobs) {
                end_job(timeout_status, describe_timeout(seconds, jobs));
            });
            patience_.expire_within(time_to_give_up);
        });
        timeout_->expire_within(static_cast<Nanoseconds>(*timeout_seconds * second));
    }
}

int Head::run() {
    const auto all_shown = [this] { return out_of_patience_ || outputs_.idle(); };
    agent_.start(input_is_read_here_ ? duplicate(STDIN_FILENO) : Descriptor());
    run_until([this] { return agent_.finish_if_done() || out_of_patience_; });
    input_.reset();
    if (roster_ && !roster_->has_survivors()) end_job(status_of_last_loss_, "mpiexec: no rank has survived");
    outputs_.finish_output();
    run_until(all_shown);
    outputs_.finish_errors(post_mortem_.explain(last_message_));
    run_until(all_shown);
    return status_;
}

void Head::handle(const Message& message) {
    switch (message.kind) {
        case Message::Kind::output:
        case Message::Kind::error_output: outputs_.add(message); break;
        case Message::Kind::refused: end_job(message.number, "mpiexec: " + message.text); break;
        case Message::Kind::failure:
            if (!ending_) post_mortem_.note_call(message);
            end_job(message.number, message.text);
            break;
        case Message::Kind::crashed: post_mortem_.note_crash(message); break;
        case Message::Kind::processes: proctable_.add(message); break;
        case Message::Kind::late_status:
            if (!ending_ && status_ == 0) status_ = message.number;
            break;
        case Message::Kind::joined: attendance_.note(message); break;
        case Message::Kind::absent:
        case Message::Kind::all_needed: attendance_.note(message); [[fallthrough]];
        case Message::Kind::activated:
        case Message::Kind::finalised:
        case Message::Kind::exited:
        case Message::Kind::died:
        case Message::Kind::release_wanted:
        case Message::Kind::disbanded:
            if (roster_ && !ending_) roster_->note(message);
            break;
        case Message::Kind::obituary: report_loss(message.number, message.text); break;
        case Message::Kind::host_lost: on_host_lost(message); break;
        case Message::Kind::id_wanted: give_id(message); break;
        case Message::Kind::spawn_at_head: spawn(message); break;
        case Message::Kind::done:  // nobody is left to end what lost ranks have started
            agent_.obey({roster_ && roster_->has_losses() ? Message::Kind::stop : Message::Kind::release, SIGTERM});
            break;
        case Message::Kind::put:
            if (is_service_name(message.key)) service_names_[message.key] = message.text;
            break;
        case Message::Kind::surveyed: surveyor_.add(message); break;
        case Message::Kind::get: answer(message); break;
        case Message::Kind::fence: agent_.obey({Message::Kind::fenced}); break;
        case Message::Kind::input_taken: input_wanted_ = true; break;
        default: break;
    }
}

// Our agent has all of the job's values, so it asks only for service names and for what is missing.
void Head::answer(const Message& get) {
    if (asks_for_survey(get)) return surveyor_.answer(attendance_.jobs(), get);
    const auto name = service_names_.find(get.key);
    agent_.obey(
        {.kind = Message::Kind::value, .text = name == service_names_.end() ? "" : name->second, .key = get.key});
}

void Head::give_id(const Message& wanted) {
    const std::uint32_t id = next_job_id();
    if (roster_) roster_->enrol(id, wanted.number);
    agent_.obey({.kind = Message::Kind::id, .job = id});
}

void Head::spawn(const Message& request) {
    agent_.spawn(launch::decode<launch::SpawnRequest>(request.text), [this, key = request.key](const Message& result) {
        agent_.obey({.kind = Message::Kind::spawned, .text = result.text, .key = key, .job = result.job});
    });
}

void Head::on_absence(ProcessId process, const std::string& name) {
    if (!roster_)
        return end_job(1, fmt::format("mpiexec: {} exited without calling MPI_Init, for which other ranks wait", name));
    if (!ending_ && !roster_->lose({process.job, {process.rank}}).empty())
        report_loss(1, fmt::format("mpiexec: lost {}, which exited without calling MPI_Init", name));
}

void Head::on_host_lost(const Message& message) {
    if (ending_) return;
    const std::vector<ProcessId> lost = roster_->lose(launch::decode<Charges>(message.key));
    if (!lost.empty())
        report_loss(message.number, fmt::format("{}, and with it {}", message.text, describe(lost, first_job_id_)));
}

void Head::report_loss(int status, const std::string& message) {
    if (ending_) return;
    status_of_last_loss_ = status;
    outputs_.add({Message::Kind::error_output, Message::own_words, message + '\n'});
}

// An odd step gives every id once before any comes again. A long one keeps ids apart in tables that hash them.
std::uint32_t Head::next_job_id() {
    constexpr std::uint32_t step = 0x9e37'79b9;
    last_job_id_ += step;
    return last_job_id_ != 0 ? last_job_id_ : next_job_id();
}

void Head::end_job(int status, const std::string& message, Signal signal) {
    if (std::exchange(ending_, true)) return;
    status_ = status;
    last_message_ = message;
    agent_.stop(signal);
}

void Head::on_signal() {
    const Signal signal = read_signal(signals_.descriptor());
    switch (signal.number) {
        case SIGCHLD: agent_.reap_children(); break;
        case SIGUSR1:
        case SIGUSR2: agent_.obey({Message::Kind::signal, signal.number}); break;
        case SIGTSTP:
            agent_.obey({Message::Kind::signal, SIGSTOP});
            raise(SIGSTOP);
            agent_.obey({Message::Kind::signal, SIGCONT});
            break;
        default:
            if (ending_) agent_.stop({SIGKILL});
            end_job(128 + signal.number,
                    fmt::format("mpiexec: the job was ended by {}", describe_signal(signal.number)), signal);
            patience_.expire_within(time_to_give_up);
    }
}

// A reader that has had enough, like `head`, ends the job quietly, as it would end any other program.
void Head::on_write_error(int error) {
    if (error == EPIPE)
        end_job(128 + SIGPIPE, "");
    else
        end_job(1, fmt::format("mpiexec: cannot write the job's output: {}", std::strerror(error)));
}

void Head::forward_input() {
    Message message{Message::Kind::input};
    if (!read_some(input_->descriptor(), message.text))
        input_->close();
    else if (message.text.empty())
        return;
    input_wanted_ = false;
    agent_.obey(message);
}

}  // namespace tern::mpiexec
