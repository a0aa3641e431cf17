// One host's place in a job's tree: it runs the ranks there, starts the agents below it, and relays both ways.
//
// mpiexec is the agent of its own host, which may have no ranks. When an agent has finished, no rank is left. Nor is
// any process that they started, unless the whole job has ended well.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "base/error.hpp"
#include "launch/spawn.hpp"
#include "mpiexec/branch.hpp"
#include "mpiexec/node.hpp"
#include "mpiexec/step.hpp"
#include "mpiexec/store.hpp"

namespace tern::mpiexec {

// The time that ranks get between the first signal of a `stop` and SIGKILL.
inline constexpr Nanoseconds time_to_stop = 2 * second;

class Agent {
public:
    Agent(Plan plan, Superior superior);
    ~Agent() {
        if (!finished_) kill_descendants();
    }

    // The plan's input rank, if it is here, reads `input`. Without one it gets the `input` messages.
    void start(Descriptor input = {});
    void obey(const Message& message);
    void stop(Signal signal);
    void reap_children();
    // Starts a job below this agent. `reply` gets the message `spawned`.
    void spawn(const launch::SpawnRequest& request, const Recipient& reply);

    // To be called after every event. Does what the end of ranks and branches makes due, and says whether all is over.
    bool finish_if_done();

private:
    void start_step();
    bool awaits_step() const { return step_ && step_->starting(); }
    void start_job();
    void start_branches();
    void start_more_ranks();
    bool ranks_left_to_start() const;
    void refuse(const Error& error);
    bool ranks_have_ended() const;
    bool may_leave_leftovers();
    bool kill_leftovers();
    void pass_fence_on_if_complete();
    void route_spawn(const Message& message, const Recipient& reply);
    void start_spawned(Plan plan, const Recipient& reply);
    void log_losses(const Message& message);
    Recipient replies_to(std::size_t branch);
    Superior superior_of_spawned(std::size_t branch, std::uint32_t job, const Recipient& spawner);
    // For a rank or branch, which gets its answers through `reply`.
    Superior superior_of(const Recipient& reply);
    void collect(Message message, const Recipient& reply);
    Descriptor open_input_pipe();
    void write_input();

    Plan plan_;
    Superior superior_;
    Descriptor input_;
    std::optional<Step> step_;
    std::vector<Message> deferred_;  // what we were told while the step was starting
    std::optional<Node> node_;
    std::deque<Branch> branches_;  // this job's, and after them one for each job spawned here
    std::size_t own_branches_ = 0;
    std::size_t unstarted_ = 1;  // this agent and its own branches

    std::set<std::pair<std::uint32_t, Message::Kind>> reported_;  // by job
    std::vector<Recipient> at_fence_;
    bool fence_passed_on_ = false;
    std::deque<Recipient> wanting_id_;
    std::map<std::string, Recipient> spawning_at_head_;  // by the parents' port
    // By job and rank. An entry stays, as a later request may have crossed the answer.
    std::map<std::pair<std::uint32_t, int>, Recipient> awaiting_release_;
    Store store_;

    std::optional<std::size_t> input_branch_;
    std::string unwritten_input_;
    std::optional<Watch> input_pipe_;

    bool stopping_ = false;
    bool reported_done_ = false;
    bool released_ = false;
    bool leftovers_are_due_ = false;
    bool finished_ = false;
    Timer starter_{[this] { start_more_ranks(); }};
    Timer killer_{[this] { stop({SIGKILL}); }};
    Timer leftovers_timer_{[this] { leftovers_are_due_ = true; }};
};

}  // namespace tern::mpiexec
