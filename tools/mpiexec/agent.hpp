// One host's place in a job's tree: it runs the ranks there, starts the agents below it, and relays both ways.
//
// mpiexec is the agent of its own host, which may have no ranks. When an agent has finished, no process
// that it started is left.
#pragma once

#include <csignal>
#include <deque>
#include <map>

#include "mpiexec/branch.hpp"
#include "mpiexec/node.hpp"

namespace tern::mpiexec {

// The time that ranks get between the first signal of a `stop` and SIGKILL.
inline constexpr Nanoseconds time_to_stop = 2 * second;

class Agent {
public:
    Agent(Plan plan, Superior superior);

    // Rank 0, if it is here, reads `input`. Without one it gets the `input` messages.
    void start(std::optional<int> input);
    void obey(const Message& message);
    void reap_children();

    // Completes the clean-up, once it is due, and says whether all is over.
    bool finish_if_done();

private:
    void start_branches(const Environment& environment);
    // For a rank or branch, which gets its answers through `reply`.
    Superior superior_of(const Recipient& reply);
    void collect(const Message& message, const Recipient& reply);
    void stop(int signal);
    int open_input_pipe();
    void write_input();

    Plan plan_;
    Superior superior_;
    std::optional<Node> node_;
    std::deque<Branch> branches_;

    bool reported_joined_ = false;
    bool reported_absent_ = false;
    std::vector<Recipient> at_fence_;
    std::map<std::string, std::vector<Recipient>> asking_;  // by key
    std::map<std::string, Message> answers_;

    Descriptor input_read_end_;
    std::string unwritten_input_;
    std::optional<Watch> input_pipe_;

    bool stopping_ = false;
    bool leftovers_are_due_ = false;
    bool finished_ = false;
    Timer killer_{[this] { stop(SIGKILL); }};
    Timer leftovers_timer_{[this] { leftovers_are_due_ = true; }};
};

}  // namespace tern::mpiexec
