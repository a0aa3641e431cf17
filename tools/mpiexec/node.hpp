// A job's ranks on this machine: starts them, and lets them join through a Unix socket.
#pragma once

#include <deque>
#include <list>

#include "mpiexec/environment.hpp"
#include "mpiexec/rank.hpp"

namespace tern::mpiexec {

class Node {
public:
    // Gives each rank its way towards the head.
    using Wiring = std::function<Superior(int local_index)>;

    explicit Node(const Plan& plan);

    // Rank 0 reads `input`, the others nothing. If this throws, the ranks started so far are still in ranks().
    void start(const Environment& inherited, int input, const Wiring& wiring);

    int size() const { return size_; }
    std::deque<Rank>& ranks() { return ranks_; }
    const std::deque<Rank>& ranks() const { return ranks_; }

private:
    // A process that has connected, but not yet said which rank it is.
    struct Stranger {
        pid_t process = 0;
        std::string received;
        std::optional<Watch> socket;
    };

    void check_file_limit() const;
    Command command_for(const Program& program, Environment environment) const;
    void accept();
    void hear(Stranger& stranger);

    const Plan& plan_;
    launch::Placement placement_;
    int size_;
    bool crowded_;
    Descriptor memory_;
    std::string socket_name_;

    std::deque<Rank> ranks_;
    std::list<Stranger> strangers_;
    std::optional<Watch> listener_;
};

}  // namespace tern::mpiexec
