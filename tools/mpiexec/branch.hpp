// An agent on another host, as its superior sees it: the link to it, and the process, such as ssh, that runs it.
#pragma once

#include <optional>

#include "mpiexec/link.hpp"
#include "mpiexec/plan.hpp"
#include "mpiexec/roster.hpp"

namespace tern::mpiexec {

inline constexpr const char* agent_flag = "--serve-as-agent";

// Adds what another program has said, indented.
std::string with_quotation(std::string text, std::string_view words);

class Branch {
public:
    // Starts the agent of `plan.here`, or connects to it if it has a contact. Its messages go to `superior`, and so
    // does a `refused`, `failure`, `lost` or `host_lost` if it is lost.
    Branch(const Plan& plan, const Launcher& launcher, Superior superior);

    void send(const Message& message);
    void stop(int signal);
    void child_exited(pid_t child);
    bool ended() const { return !link_->is_open() && fault_.empty(); }
    bool has_ranks() const { return !ended() && !done_; }
    bool holds_up_fence() const { return has_ranks() && !at_fence_; }
    bool exited() const { return ended() && process_ == 0; }

private:
    void start_agent(const Launcher& launcher);
    void open_link(Descriptor incoming, Descriptor outgoing, Descriptor errors);
    void receive(const Message& message);
    void link_ended(Link::End how);
    void read_diagnostics();
    void conclude();
    void report_loss();

    std::string host_;
    Contact contact_;
    Superior superior_;
    pid_t process_ = 0;
    bool started_ = false;
    bool at_fence_ = false;
    bool done_ = false;
    std::optional<Charges> charges_;  // if failures are tolerated
    bool is_remote_;
    std::string fault_;       // until it is reported
    std::string last_words_;  // the end of what ssh and the agent wrote to standard error

    std::optional<Link> link_;
    std::optional<Watch> diagnostics_;
    Timer conclusion_{[this] { conclude(); }};
};

}  // namespace tern::mpiexec
