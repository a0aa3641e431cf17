// What libfabric and its providers are told as they start, which they take only from the environment.
#pragma once

#include <signal.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "launch/job.hpp"

namespace tern::transport::fabric {

// Libfabric starts within this scope. It sets the variables that the user has not, and afterwards puts the environment
// and the signal handlers back as they were.
class StartupScope {
public:
    explicit StartupScope(const launch::Job& job);
    ~StartupScope();
    StartupScope(const StartupScope&) = delete;
    StartupScope& operator=(const StartupScope&) = delete;

    // This loads the library, and must come before any other use of it.
    void choose_cache_monitor();

private:
    void set_default(const char* name, const std::string& value);
    void size_verbs_queues(const launch::Job& job);

    std::vector<const char*> variables_set_;
    bool widened_filter_ = false;
    std::array<struct sigaction, 32> handlers_{};  // of the standard signals
};

// The completion queue of verbs has room for the whole send queues of this many peers.
int peers_with_reserved_completions(const launch::Job& job);

// The PSM and OPX providers let only processes with the same values talk.
using Variable = std::pair<const char*, std::string>;
std::array<Variable, 3> uuid_variables(const launch::Job& job);

// What `ulimit -l` leaves for verbs. There is none if the limit does not bind this process.
struct PinningLimit {
    static std::optional<PinningLimit> of_this_process(const launch::Job& job);

    // Of the program's memory, this much may be in use. As much may lie in the cache, which can overshoot by a region.
    std::size_t share() const { return bytes > reserve ? (bytes - reserve) / 3 : 0; }

    std::size_t bytes;
    std::size_t reserve;  // for the provider's pools and queues, and our frames
};

}  // namespace tern::transport::fabric
