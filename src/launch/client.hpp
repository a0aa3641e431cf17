// A rank's connection to whichever launcher started it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "launch/job.hpp"

namespace tern::launch {

class Client {
public:
    virtual ~Client() = default;

    // As in exchange.hpp.
    virtual void publish(std::string_view name, std::string_view value) = 0;
    virtual void fence() = 0;
    virtual std::optional<std::string> find(int rank, std::string_view name) = 0;
    std::string lookup(int rank, std::string_view name);

    virtual void set_active(bool /*active*/) {}
    // The process is exiting. Other launchers take one goodbye in a process's life, so it waits until now.
    virtual void leave() {}
    // Has the message printed and the other ranks ended.
    virtual void abort(int status, std::string_view message) = 0;
};

// What joining a job yields.
struct Membership {
    Job job;
    Descriptor node_memory;
    std::unique_ptr<Client> client;
};

// Gives nothing if another process has been this rank.
std::optional<Membership> join_mpiexec(std::string_view socket_name);

// Writes a line to standard error in one piece.
void print_message(std::string_view message);

}  // namespace tern::launch
