// A use of the runtime. The first session to start joins the job and starts the engine, and the last to end stops it.
// MPI_Init starts a session too, one that the program has no handle to.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error_target.hpp"
#include "base/list.hpp"
#include "p2p/send_buffer.hpp"

namespace tern {

class Communicator;
class Group;

// Every level gets the safety of the highest; a level is only what the program has promised.
enum class ThreadLevel { single, funneled, serialized, multiple };

const char* name_of(ThreadLevel level);

class Session final : public Registered<Session, ErrorTarget> {
public:
    static constexpr Slot predefined_slots = 1;

    // The session that a group with members comes from. Throws if it has ended.
    static Session& of(const Group& group);

    // Throws unless some session is active.
    static void require_any();

    explicit Session(ThreadLevel level) : thread_level_(level) {}

    ThreadLevel thread_level() const { return thread_level_; }
    static ThreadLevel highest_level() { return highest_level_; }  // that any session has had

    void start();

    // Begins the farewells that its communicators still owe.
    void take_leave();

    // After that: closes their handles, so that a later use is an error. The last session also waits for all farewells.
    void end();

    // MPI_Session_finalize.
    void finalize();

    bool is_world = false;  // MPI_Init has started it
    Ref<SendBuffer> send_buffer;
    std::optional<std::string> requested_memory_kinds;

private:
    friend Communicator;

    std::vector<Ref<Communicator>> communicators() const;

    static constinit inline ThreadLevel highest_level_ = ThreadLevel::single;
    ThreadLevel thread_level_;
    bool active_ = false;
    List<Communicator> communicators_;
};

}  // namespace tern
