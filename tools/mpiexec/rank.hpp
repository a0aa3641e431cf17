// One rank on this machine: its process, its output, its PMI connection, and the verdict when it ends.
//
// The process that we start may be a wrapper. The first one that joins under its rank number is the member.
// Where failures are tolerated, a rank ends in `exited` or `died`, and the latter is said only once it cannot run.
#pragma once

#include <optional>

#include "launch/local_socket.hpp"
#include "launch/pmi_line.hpp"
#include "mpiexec/event_loop.hpp"
#include "mpiexec/message.hpp"
#include "mpiexec/news_feed.hpp"
#include "mpiexec/process.hpp"

namespace tern::mpiexec {

// The key in a `put` or `get` request, and the line that answers a `get` with the message `value`.
std::string key_in(const launch::PmiLine& request);
std::string get_result(const Message& value);

class Rank {
public:
    // `name` stands for it in messages, as in "rank 3 on host".
    Rank(const Plan& plan, int number, std::string name, Superior superior);

    // Takes over the command's output unless the plan shares ours.
    void start(Command command);

    bool taken() const { return connection_.has_value(); }
    // It has ended before any process joined, and the others no longer count on it.
    bool is_forfeited() const { return plan_.tolerates_failures() && !taken() && process_ == 0; }
    // Makes the caller the member, and sends it the line `welcome` with the node's memory.
    void admit(launch::Caller caller, const std::string& welcome, int node_memory);

    // In place of start() and admit(), for a process that is not ours and reports its own end.
    void adopt(launch::Caller caller);

    // A `value`, `fenced`, `spawned` or `released` message, which the member waits for.
    void answer(const Message& message);
    // With `wrapper_too`, for ending the rank; without, only the process that is the rank gets it.
    void signal(int number, bool wrapper_too) const;
    void child_exited(pid_t child, int wait_status);

    // For when the plan's log of losses has grown.
    void send_news();

    bool holds_up_fence() const { return running() && !at_fence_ && fate_ != Fate::died; }
    // What remains of one that has died, such as its wrapper, is a leftover.
    bool running() const { return fate_ == Fate::died ? !has_failed_ : process_ != 0 || connected() || active_; }
    // Only where failures are tolerated: the head has been told of its end.
    bool is_written_off() const { return fate_ != Fate::open || is_forfeited(); }
    // The member, or until one has joined the process that we started; 0 once both have ended.
    pid_t process() const { return connected() ? member_ : process_; }
    int number() const { return number_; }
    // Also after its end, while a process that it has left behind may write.
    bool has_output() const { return (output_ && output_->is_open()) || (error_output_ && error_output_->is_open()); }
    // Forwards what is left in its pipes, and closes them.
    void drain_output();

private:
    enum class Fate { open, exited, died };  // as the head has been told

    bool connected() const { return connection_ && connection_->is_open(); }
    // A member that ends now has skipped MPI_Finalize. Survivors may wait even for one that was still starting.
    bool is_unfinished() const { return active_ || (plan_.tolerates_failures() && taken() && !finalised_); }
    Descriptor capture(std::optional<Watch>& watch, Message::Kind kind, Pipe pipe);
    void connect(launch::Caller caller);
    void read_requests();
    void serve(const launch::PmiLine& request);
    void reply(const std::string& line, std::span<const int> descriptors = {}) const;
    void judge(int wait_status);
    void fail_job(int status, const std::string& what);
    void read_last_requests();
    void connection_ended();
    void set_active(bool active);
    void ask_for_release(const launch::PmiLine& request) const;
    void watch_member();
    void report_fate();

    const Plan& plan_;
    int number_;
    std::string name_;
    Superior superior_;

    pid_t process_ = 0;  // 0 once it has ended
    pid_t member_ = 0;
    bool is_wrapped_ = false;
    bool adopted_ = false;
    bool active_ = false;
    bool finalised_ = false;
    bool at_fence_ = false;
    bool aborted_ = false;
    bool has_failed_ = false;  // and its obituary is out
    bool has_been_judged_ = false;
    Fate fate_ = Fate::open;
    std::string received_;
    std::string stack_;  // for its abort
    Descriptor lifeline_;

    std::optional<Watch> output_;
    std::optional<Watch> error_output_;
    std::optional<Watch> connection_;
    std::optional<Watch> member_exit_;
    std::optional<NewsFeed> news_;
    Timer vanished_{[this] { fail_job(1, "ended without calling MPI_Finalize"); }};
};

}  // namespace tern::mpiexec
