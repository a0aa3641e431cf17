#include "launch/job.hpp"

#include <stdio_ext.h>

#include <cstdio>
#include <exception>
#include <map>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "base/system.hpp"
#include "launch/archive.hpp"
#include "launch/exchange.hpp"
#include "launch/foreign.hpp"
#include "launch/machine.hpp"
#include "launch/mixed_abis.hpp"
#include "launch/mpiexec_client.hpp"
#include "launch/pmi_line.hpp"
#include "launch/spawn.hpp"
#include "launch/text.hpp"

namespace tern::launch {
namespace {

// Never destroyed: programs call MPI while they exit.
constinit Membership* membership = nullptr;
constinit pid_t member_process = 0;  // a forked child inherits the connection, but is not the rank
constinit bool active = false;
constinit MpiexecClient* own_mpiexec = nullptr;

class SingletonClient : public Client {
public:
    void publish(std::string_view name, std::string_view value) override { values_[std::string(name)] = value; }
    void fence() override {}
    std::optional<std::string> find(int /*rank*/, std::string_view name) override {
        const auto found = values_.find(std::string(name));
        if (found == values_.end()) return {};
        return found->second;
    }
    void abort(int /*status*/, std::string_view message) override { print_message(message); }

private:
    int gather_objector(const Job& /*job*/, const std::string& /*name*/, int own) override { return own; }

    std::map<std::string, std::string> values_;
};

Membership start_alone() {
    auto client = std::make_unique<SingletonClient>();
    const bool started_by_a_rank = !variable(rank_taken_variable).empty() || !variable(mpiexec_socket_variable).empty();
    if (!started_by_a_rank) review_environment(*client);
    return {
        {.id = random_value<std::uint32_t>(), .key = random_value<JobKey>()}, create_node_memory(), std::move(client)};
}

// Our mpiexec removes other launchers' variables, so if both are there the other launcher is the inner one.
std::optional<Membership> join_launcher() {
    if (std::optional<Membership> joined = join_foreign_launcher()) return joined;
    if (!variable(rank_taken_variable).empty()) return {};
    if (const auto socket = variable(mpiexec_socket_variable); !socket.empty()) return MpiexecClient::join(socket);
    refuse_unknown_launcher();
    return {};
}

// A failure is final: the launcher would take a second try for a program that the rank started, a job of one.
std::optional<Membership> join_launcher_once() {
    static auto& failure = *new std::exception_ptr;
    try {
        if (!failure) return join_launcher();
    } catch (const Error&) {
        failure = std::current_exception();
    }
    std::rethrow_exception(failure);
}

// Runs after the program's own exit handlers, which may call MPI_Finalize.
[[gnu::destructor]] void leave_job() {
    if (!membership || getpid() != member_process) return;
    if (own_mpiexec) own_mpiexec->leave(active);
    membership->client->leave(active);
}

// A rank's output is a pipe, which stdio would buffer by blocks. Lines would come late, and be lost when the job fails.
void flush_output_by_line() {
    const bool unbuffered = __fbufsize(stdout) == 1;
    if (unbuffered) return;
    std::fflush(stdout);
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
}

}  // namespace

const Job& join() {
    if (membership) return membership->job;
    const ErrnoKeeper keeper;
    std::optional<Membership> launched = join_launcher_once();
    if (launched) flush_output_by_line();
    membership = new Membership(launched ? std::move(*launched) : start_alone());
    member_process = getpid();

    Job& joined = membership->job;
    if (setting(Setting::transport) != 0)
        joined.real_placement = std::exchange(joined.placement, Placement::apart(joined.size));
    if (const Count choice = setting(Setting::crowded); choice != 0) joined.crowded = choice == 2;
    const Placement::Seat seat = joined.placement.seat_of(joined.rank);
    joined.machine = seat.machine;
    joined.local_index = seat.index;
    joined.local_size = joined.placement.ranks_on(seat.machine);
    // No error, since the other part may never call MPI.
    if (const auto mixed = joined.rank == 0 ? describe_mixed_abis() : std::nullopt)
        print_message("tern: warning: " + *mixed);
    return joined;
}

const Job& job() { return membership->job; }

Descriptor take_node_memory() { return std::move(membership->node_memory); }

void set_active(bool now_active) {
    const ErrnoKeeper keeper;
    if (getpid() != member_process) return;
    active = now_active;
    membership->client->set_active(active);
    if (own_mpiexec) own_mpiexec->set_active(active);
}

void require_all_ranks() {
    const ErrnoKeeper keeper;
    membership->client->require_all_ranks();
}

MpiexecClient* launching_mpiexec() { return membership ? membership->client->as_mpiexec() : nullptr; }

MpiexecClient* supervising_mpiexec(bool start) {
    if (MpiexecClient* launcher = launching_mpiexec()) return launcher;
    if (!own_mpiexec && start) {
        own_mpiexec = MpiexecClient::start_own().release();
        own_mpiexec->set_active(active);
    }
    return own_mpiexec;
}

std::string_view parent_port() { return membership->parent_port; }

void abort_job(int status, std::string_view message) {
    constexpr int status_mask = 0xff;
    const int exit_status = status != 0 && (status & status_mask) == 0 ? 1 : status & status_mask;
    std::fflush(nullptr);
    if (membership)
        membership->client->abort(exit_status, message);
    else
        print_message(message);
    _exit(exit_status);
}

void publish(std::string_view name, std::string_view value) { membership->client->publish(name, value); }

void fence() { membership->client->fence(); }

std::optional<int> find_objector(bool objects) { return membership->client->find_objector(job(), objects); }

std::optional<std::string> lookup(int rank, std::string_view name) { return membership->client->find(rank, name); }

std::string Client::lookup(int rank, std::string_view name) {
    const ErrnoKeeper keeper;
    std::optional<std::string> value = find(rank, name);
    if (!value) fail(ErrorClass::other, "the launcher has no value \"{}\" of rank {}", name, rank);
    return std::move(*value);
}

std::optional<int> Client::find_objector(const Job& job, bool objects) {
    const std::string name = fmt::format("objector{}", objection_rounds_++);
    const int heard = gather_objector(job, name, objects ? job.rank : nobody);
    if (job.rank == 0) publish(name, encode(heard));
    fence();
    const std::optional<std::string> verdict = find(0, name);
    const int objector = verdict ? decode<int>(*verdict) : nobody;
    return objector == nobody ? std::nullopt : std::optional(objector);
}

void review_environment(Client& client) try {
    for (char** entry = environ; *entry; ++entry) {
        if (const std::string warning = review_variable(*entry); !warning.empty()) print_message("tern: " + warning);
    }
} catch (const Error& error) {
    std::fflush(nullptr);
    client.abort(1, fmt::format("tern: {}", error.what()));
    _exit(1);
}

void print_message(std::string_view message) { std::fputs(fmt::format("{}\n", message).c_str(), stderr); }

}  // namespace tern::launch
