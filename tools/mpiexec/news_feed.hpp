// The agent's end of a rank's NewsChannel. It never waits for the rank, and keeps little for one that does not read.
#pragma once

#include <optional>

#include "mpiexec/event_loop.hpp"
#include "mpiexec/plan.hpp"

namespace tern::mpiexec {

class NewsFeed {
public:
    // `log` only grows.
    NewsFeed(Descriptor socket, const std::vector<Loss>& log);

    // Sends as much of what is new as the socket takes. The rest follows as the rank reads.
    void flush();
    // It follows the losses that are in the log.
    void release(int serial);

private:
    bool is_behind() const { return !unsent_.empty() || next_ < log_.size() || release_; }

    const std::vector<Loss>& log_;
    std::size_t next_ = 0;
    std::optional<int> release_;
    std::string unsent_;
    Watch socket_;
};

}  // namespace tern::mpiexec
