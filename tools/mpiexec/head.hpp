// The top of a job's tree, in the mpiexec that the user started: it shows the output, keeps the service names,
// and decides when the job ends and with which status. Only the first fault is reported, but every loss that is
// tolerated.
#pragma once

#include <unordered_map>

#include "mpiexec/agent.hpp"
#include "mpiexec/attendance.hpp"
#include "mpiexec/outputs.hpp"
#include "mpiexec/post_mortem.hpp"
#include "mpiexec/proctable.hpp"
#include "mpiexec/roster.hpp"
#include "mpiexec/surveyor.hpp"

namespace tern::mpiexec {

class Head {
public:
    Head(Plan plan, OutputStyle style, std::optional<double> timeout_seconds);

    // Runs the job and gives mpiexec's exit status.
    int run();

private:
    void handle(const Message& message);
    void answer(const Message& get);
    void end_job(int status, const std::string& message, Signal signal = {});
    void give_id(const Message& wanted);
    void spawn(const Message& request);
    void on_absence(ProcessId process, const std::string& name);
    void on_host_lost(const Message& message);
    void report_loss(int status, const std::string& message);
    std::uint32_t next_job_id();
    void on_signal();
    void on_write_error(int error);
    void forward_input();

    Watch signals_;
    Outputs outputs_;
    bool input_is_read_here_;
    bool input_wanted_;
    std::uint32_t first_job_id_;
    std::uint32_t last_job_id_;
    Proctable proctable_;
    std::optional<Roster> roster_;  // if failures are tolerated
    Agent agent_;
    Surveyor surveyor_{[this](const Message& message) { agent_.obey(message); }, roster_ ? &*roster_ : nullptr};

    std::unordered_map<std::string, std::string> service_names_;
    Attendance attendance_{surveyor_,
                           [this](ProcessId process, const std::string& name) { on_absence(process, name); }};

    bool ending_ = false;
    bool out_of_patience_ = false;
    int status_ = 0;
    int status_of_last_loss_ = 1;
    std::string last_message_;
    PostMortem post_mortem_{first_job_id_};

    std::optional<Watch> input_;
    std::optional<Timer> timeout_;
    Timer patience_{[this] { out_of_patience_ = true; }};
};

}  // namespace tern::mpiexec
