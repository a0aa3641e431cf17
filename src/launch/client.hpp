// A rank's connection to whichever launcher started it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "launch/job.hpp"

namespace tern::launch {

class MpiexecClient;

class Client {
public:
    virtual ~Client() = default;

    // As in exchange.hpp.
    virtual void publish(std::string_view name, std::string_view value) = 0;
    virtual void fence() = 0;
    virtual std::optional<std::string> find(int rank, std::string_view name) = 0;
    std::string lookup(int rank, std::string_view name);
    std::optional<int> find_objector(const Job& job, bool objects);

    // Where the launcher believes the ranks to be, as Placement::parse() reads it. It may be empty or wrong.
    virtual std::string process_mapping(int /*size*/) { return {}; }

    // Every start asks, and a dynamic_cast would bring pages of the C++ runtime into memory.
    virtual MpiexecClient* as_mpiexec() { return nullptr; }

    virtual void set_active(bool /*active*/) {}
    virtual void require_all_ranks() {}
    // Has the message printed and the other ranks ended.
    virtual void abort(int status, std::string_view message) = 0;
    // The process is exiting, and says whether it skipped MPI_Finalize. Other launchers take one goodbye
    // in a process's life, and MPI may start again after MPI_Finalize, so the goodbye waits until now.
    virtual void leave(bool /*active*/) {}

protected:
    static constexpr int nobody = -1;

    // All ranks call this with a new name, and their own rank if they object. It gives rank 0 one of those, or nobody.
    virtual int gather_objector(const Job& job, const std::string& name, int own) = 0;

private:
    int objection_rounds_ = 0;
};

// What joining a job yields.
struct Membership {
    Job job;
    Descriptor node_memory;
    std::unique_ptr<Client> client;
    std::string parent_port;
};

// For rank 0 where our mpiexec has not done it: warns of misspelt variables, and ends the job if a value is bad.
void review_environment(Client& client);

// Writes a line to standard error in one piece.
void print_message(std::string_view message);

}  // namespace tern::launch
