#include "mpiexec/surveyor.hpp"

#include <algorithm>

#include "launch/archive.hpp"
#include "launch/machine.hpp"
#include "launch/text.hpp"
#include "survey/rank_stacks.hpp"
#include "survey/report.hpp"
#include "survey/status_file.hpp"

namespace tern::mpiexec {
namespace {

constexpr Nanoseconds time_for_survey = second;
constexpr Nanoseconds time_for_stacks = 5 * second;

bool asks_for(const Message& get, std::string_view key) {
    return get.key == fmt::format("{}/{}", launch::name_store, key);
}

}  // namespace

std::string host_of(const Plan& plan) { return plan.here.name.empty() ? launch::host_name() : plan.here.name; }

std::string survey_node(const Plan& plan, const Node& node, const Message& survey) {
    survey::JobState part{.id = plan.id, .size = plan.size, .spawned = !plan.parent_port.empty()};
    for (const Program& program : plan.programs) {
        if (!part.command.empty()) part.command += " :";
        for (const std::string& word : program.command) part.command += (part.command.empty() ? "" : " ") + word;
    }
    const std::string host = host_of(plan);
    for (const Rank& rank : node.ranks()) {
        if (rank.is_written_off()) continue;
        for (survey::RankState& state : survey::look_at_rank(rank.number(), rank.process())) {
            if (state.call.empty() && rank.process() != 0 && !rank.taken()) state.activity = "has not initialised MPI";
            part.states.push_back(std::move(state));
        }
        if (rank.process() != 0) part.processes.push_back({rank.number(), rank.process(), host});
        ++part.ranks_seen;
    }
    if (!survey.text.empty()) survey::take_stacks(part);
    return launch::encode(std::move(part));
}

bool asks_for_survey(const Message& get) {
    return asks_for(get, launch::survey_key) || asks_for(get, launch::stacks_key);
}

std::string describe_timeout(double seconds, const survey::JobStates& jobs) {
    std::string text = fmt::format("mpiexec: the job reached its time limit of {} s\n", seconds);
    for (const survey::JobState& job : jobs) {
        if (job.spawned) text += fmt::format("spawned job: {}\n", survey::printable(job.command));
        text += survey::describe_job(job);
    }
    text.pop_back();
    return text;
}

void Surveyor::survey(std::size_t jobs, Client client, bool with_stacks) {
    clients_.push_back(std::move(client));
    if (clients_.size() > 1 && (with_stacks_ || !with_stacks)) return;
    with_stacks_ = with_stacks;
    jobs_.clear();
    jobs_expected_ = jobs;
    deadline_.cancel();
    deadline_.expire_within(with_stacks ? time_for_stacks : time_for_survey);
    agent_({Message::Kind::survey, ++round_, with_stacks ? "stacks" : ""});
}

void Surveyor::answer(std::size_t jobs, const Message& get) {
    const auto reply = [this, key = get.key](const survey::JobStates& found) {
        agent_({.kind = Message::Kind::value, .text = launch::to_hex(launch::encode(found)), .key = key});
    };
    survey(jobs, reply, asks_for(get, launch::stacks_key));
}

void Surveyor::add(const Message& surveyed) {
    if (surveyed.number != round_) return;
    auto part = launch::decode<survey::JobState>(surveyed.text);
    const auto job = std::find_if(jobs_.begin(), jobs_.end(), [&](const auto& each) { return each.id == part.id; });
    if (job == jobs_.end()) {
        jobs_.insert(part.spawned ? jobs_.end() : jobs_.begin(), std::move(part));
    } else {
        job->ranks_seen += part.ranks_seen;
        std::move(part.states.begin(), part.states.end(), std::back_inserter(job->states));
        std::move(part.processes.begin(), part.processes.end(), std::back_inserter(job->processes));
    }
    if (has_heard_all()) finish();
}

bool Surveyor::has_heard_all() const {
    if (roster_) {
        long seen = 0;
        for (const survey::JobState& job : jobs_) seen += job.ranks_seen;
        return seen >= roster_->count_living();
    }
    const auto is_whole = [](const survey::JobState& each) { return each.ranks_seen == each.size; };
    return jobs_.size() >= jobs_expected_ && std::all_of(jobs_.begin(), jobs_.end(), is_whole);
}

void Surveyor::finish() {
    ++round_;
    survey::JobStates found = std::exchange(jobs_, {});
    for (survey::JobState& job : found) {
        if (roster_) roster_->add_ended_ranks(job);
    }
    for (const Client& client : std::exchange(clients_, {})) client(found);
}

}  // namespace tern::mpiexec
