// The agents that a scheduler starts for a job, as the agent that asks for them sees it.
//
// Under Slurm they are the tasks of one step, as some networks, such as Slingshot, keep steps apart. Under the others
// each has a command of its own. The commands just start the agents. Each agent reports its Contact in one line,
// through srun's output or to our Port, and Branches then connect to them. An agent whose superior has not come gives
// up when srun's input, or its connection to us, ends.
#pragma once

#include <list>
#include <map>
#include <optional>

#include "mpiexec/port.hpp"
#include "mpiexec/srun.hpp"

namespace tern::mpiexec {

// Says whether the agents below the plan's host need a Step, and fits the plan to the answer.
bool choose_step(Plan& plan);

class Step {
public:
    struct Handlers {
        std::function<void(std::vector<Host>)> started;  // with their contacts
        std::function<void(const std::string&)> refused;
    };

    // One of the handlers is called, once, unless end() comes first.
    Step(std::vector<Host> hosts, const Launcher& launcher, Handlers handlers);

    bool starting() const { return starting_; }
    // For when no agent is needed any more. The commands are made to exit if they do not.
    void end();
    void child_exited(pid_t child);
    bool exited() const { return commands_.empty(); }

    // Adds what the commands and the agents have written to standard error.
    std::string explain(const std::string& fault);

private:
    struct Reporter {
        std::string unfinished_line;
        std::optional<Watch> stream;
    };

    void start_srun(const Launcher& launcher, int errors);
    void start_tasks(const BatchJob& job, int errors);
    void listen_to(Descriptor stream);
    void read_reports(Reporter& reporter);
    void take_report(std::string_view line);
    void read_diagnostics();
    void refuse(const std::string& fault);
    void signal_commands();

    std::vector<Host> hosts_;
    std::map<std::string, Host*, std::less<>> awaited_;  // by name
    Handlers handlers_;
    bool starting_ = true;
    bool ended_ = false;
    std::map<pid_t, std::string> commands_;  // with the host of each; srun has none
    bool terminated_ = false;
    std::string first_words_;  // later ones tell only of the other tasks' end

    Descriptor host_file_;
    Descriptor lifeline_;
    std::optional<Port> port_;
    std::list<Reporter> reporters_;
    std::optional<Watch> diagnostics_;
    Timer impatience_{[this] { signal_commands(); }};
};

// `host` is the scheduler's name for the agent's host.
std::string report_of(const Contact& contact, std::string_view host);

}  // namespace tern::mpiexec
