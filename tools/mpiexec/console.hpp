// Merges the ranks' output into one file, line by line.
//
// An unfinished line, such as a prompt, is shown after a short delay. It then holds the file: the others' lines
// wait until it is finished or they have waited too long, in which case a newline ends it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "mpiexec/event_loop.hpp"
#include "mpiexec/message.hpp"

namespace tern::mpiexec {

// What each line begins with.
struct Tagging {
    bool rank = false;             // "[3] " as in Hydra
    bool rank_and_stream = false;  // "[1,3]<stdout>: " as in Open MPI
    bool time = false;             // "[Fri Jan  1 04:19:49 2027]" before the others

    bool any() const { return rank || rank_and_stream || time; }
};

class Console {
public:
    // Never blocks on a slow reader of `file`. After a failed write it calls `on_error` with errno and drops all
    // output.
    Console(int file, Tagging tagging, std::function<void(int)> on_error);

    // An `output` or `error_output` message.
    void add(const Message& message);
    // Shows all that waits, and then mpiexec's own `line` unless that is empty.
    void finish(const std::string& line);

    bool congested() const;
    bool idle() const { return outgoing_.empty(); }

private:
    using Source = std::tuple<std::uint32_t, int, Message::Kind>;  // job, rank and stream
    struct Pending {
        std::string text;
        int ticks = 0;  // for how long
        bool ended = false;
    };

    void show(Source source, bool unfinished_too);
    void show_waiting(bool unfinished_too);
    std::string tag_for(Source source) const;
    void append(Source source, std::string_view text);
    void end_open_line();
    void tick();
    void write_out();

    Tagging tagging_;
    std::function<void(int)> on_error_;
    bool regular_file_;

    std::map<Source, Pending> pending_;
    std::size_t pending_bytes_ = 0;
    std::optional<Source> holder_;  // whose unfinished line was shown last
    bool holder_ended_ = false;
    std::string outgoing_;

    Watch file_;
    Timer ticker_{[this] { tick(); }};
};

}  // namespace tern::mpiexec
