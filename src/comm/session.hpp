// A use of the runtime. The first session to start joins the job and starts the engine, and the last to end stops it.
// MPI_Init starts a session too, one that the program has no handle to.
#pragma once

#include <vector>

#include "base/error_target.hpp"
#include "base/list.hpp"
#include "p2p/send_buffer.hpp"

namespace tern {

class Communicator;

// Every level gets the safety of the highest; a level is only what the program has promised.
enum class ThreadLevel { single, funneled, serialized, multiple };

const char* name_of(ThreadLevel level);

class Session final : public Registered<Session, ErrorTarget> {
public:
    static constexpr Slot predefined_slots = 1;

    explicit Session(ThreadLevel level);

    ThreadLevel thread_level() const { return thread_level_; }
    bool active() const { return active_; }

    // The communicators from this session that the program has not freed.
    std::vector<Ref<Communicator>> open_communicators() const;

    // Closes their handles too, so that a later use is an error. The caller has finished with other processes.
    void end();

    Ref<SendBuffer> send_buffer;

private:
    friend Communicator;

    ThreadLevel thread_level_;
    bool active_ = true;
    List<Communicator> communicators_;
};

}  // namespace tern
