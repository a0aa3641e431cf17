// A job's ranks on this machine: starts them, and lets them join through a Unix socket.
#pragma once

#include <deque>
#include <list>
#include <map>

#include "mpiexec/binding.hpp"
#include "mpiexec/rank.hpp"

namespace tern::mpiexec {

class Node {
public:
    // Gives a way towards the head to someone who takes answers through `reply`.
    using Wiring = std::function<Superior(const Recipient& reply)>;

    // The plan's input rank reads `input`, the others nothing.
    Node(const Plan& plan, Descriptor input, Wiring wiring);

    // Adds to ranks(), once earlier calls have found all programs. So a bad one stops the job before any has run.
    void start_next_rank();

    // For when the plan's log has grown.
    void spread_losses();

    int size() const { return size_; }
    std::deque<Rank>& ranks() { return ranks_; }
    const std::deque<Rank>& ranks() const { return ranks_; }

private:
    // A process that has connected, but not yet said what it wants.
    struct Stranger {
        pid_t process = 0;
        std::string received;
        std::optional<Watch> socket;
    };

    void check_file_limit() const;
    void show_bindings();
    std::string name_of_rank(int number) const;
    Command command_for(const Program& program) const;
    Superior superior_of(int local_index);
    void accept();
    void hear(Stranger& stranger);
    void admit(launch::Caller caller, int number);
    void look_up_name(Descriptor socket, const std::string& key);

    const Plan& plan_;
    Wiring wiring_;
    launch::Placement placement_;
    int size_;
    bool crowded_;
    Descriptor memory_;
    std::string socket_name_;

    Descriptor input_;
    std::vector<Share> shares_;
    std::map<int, Command> commands_;  // what the ranks of each program have in common
    int prepared_ = 0;                 // the ranks whose commands are among those

    std::deque<Rank> ranks_;
    std::list<Stranger> strangers_;
    std::optional<Watch> listener_;
};

}  // namespace tern::mpiexec
