#include "transport/transport.hpp"

#include <cstdlib>

#include "base/error.hpp"
#include "gpu/presence.hpp"
#include "launch/job.hpp"
#include "launch/machine.hpp"
#include "survey/footprint.hpp"
#include "transport/fabric/network.hpp"

namespace tern::transport {
namespace {

// Never destroyed, since an exit handler may call MPI.
std::vector<ProcessId>& lost_before_network() {
    static auto& processes = *new std::vector<ProcessId>;
    return processes;
}

}  // namespace

void Transport::open_first() {
    shared_memory_.open_first();
    if (network_) return network_->resume();
    if (launch::job().local_size < launch::job().size) open_network();
}

void Transport::begin_leaving() {
    if (network_) network_->begin_leaving();
}

bool Transport::may_leave() { return !network_ || network_->may_leave(); }

fabric::Network& Transport::network() {
    if (network_) return *network_;
    const gpu::LoadingOwnLibraries loading;
    open_network();
    return *network_;
}

void Transport::open_network() {
    if (is_exiting_) fail(ErrorClass::other, "the network has been closed, since the process is exiting");
    const ErrnoKeeper keeper;
    const survey::Footprint::Scope counted(survey::network_footprint);
    const bool spans_machines = launch::job().local_size < launch::job().size;
    try {
        network_ =
            (spans_machines ? fabric::Network::open_with_job : fabric::Network::open_alone)(doorbell()).release();
    } catch (const Error& error) {
        fail(error.error_class(), "{}{}", error.what(), launch::tight_limits());
    }
    for (const ProcessId process : std::exchange(lost_before_network(), {})) network_->lose(process);
    has_rdma_ = network_->has_rdma();
    has_network_.store(true, std::memory_order_relaxed);
    // A sleeping thread must now listen to the network too.
    doorbell().ring(Doorbell::on_shard(0) | Doorbell::progress_thread);

    static Transport* const only = this;
    static const pid_t owner = getpid();
    std::atexit([] {
        only->is_exiting_ = getpid() == owner;
        only->close_network_if_exiting();
    });
}

// Some providers keep files in /dev/shm until then. An earlier exit handler may be the one to call MPI_Finalize.
void Transport::close_network_if_exiting() {
    if (is_exiting_ && network_ && network_->has_left()) delete std::exchange(network_, nullptr);
}

Route Transport::route_to(ProcessId process) {
    if (const LocalRoute local = shared_memory_.route_to(process); local.mailbox) return {local};
    fabric::Connection* remote = network_ ? network_->connection_to(process) : nullptr;
    if (!remote)
        fail(ErrorClass::other, "rank {} of job {:08x} cannot be reached: its address is unknown here", process.rank,
             process.job);
    return {.remote = remote};
}

std::byte* Transport::begin_remote_packet(fabric::Connection& connection, const Header& header, std::size_t size) {
    return network_->begin_packet(connection, header, size);
}

void Transport::end_remote_packet(fabric::Connection& connection) {
    pacer_.note_use();
    network_->end_packet(connection);
}

bool Transport::poll_network(bool found_locally, Handler deliver) {
    return pacer_.poll_if_due(found_locally, [&] { return network_->poll(deliver); }) || found_locally;
}

void Transport::prepare_to_sleep(Nanoseconds limit) {
    if (network_) network_->ring_on_arrival(limit);
}

Registration Transport::register_memory(std::span<const std::byte> bytes, RemoteAccess access) {
    return has_rdma_ ? network_->register_memory(bytes, access) : Registration{};
}

void Transport::deregister(RegistrationId id) {
    if (id != RegistrationId::none) network_->deregister(id);
}

bool Transport::try_access(Route& route, OneSided direction, std::span<std::byte> here, RemoteBuffer there,
                           Callback done) {
    pacer_.note_use();
    return has_rdma_ && network_->try_access(*route.remote, direction, here, there, done);
}

BulkTicket Transport::receive_bulk(Route& route, std::span<std::byte> buffer, Callback done) {
    return network_->receive_bulk(*route.remote, buffer, done);
}

void Transport::send_bulk(Route& route, BulkTicket ticket, std::span<std::byte> buffer, Callback done) {
    network_->send_bulk(*route.remote, ticket, buffer, done);
}

void Transport::lose(ProcessId process) {
    if (network_) return network_->lose(process);
    lost_before_network().push_back(process);
}

std::string Transport::contact() {
    meets_other_jobs_ = true;
    return network().contact();
}

ProcessId Transport::introduce(std::string_view contact) {
    meets_other_jobs_ = true;
    return network().introduce(contact);
}

std::vector<std::string> Transport::variables_for_spawned_job() { return network().variables_for_spawned_job(); }

bool Transport::unreachable(ProcessId process) { return network_ && network_->unreachable(process); }

NetworkTraffic Transport::network_traffic() const { return network_ ? network_->traffic() : NetworkTraffic{}; }

}  // namespace tern::transport
