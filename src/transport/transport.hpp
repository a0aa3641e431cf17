// Moves packets between processes, by whichever way reaches them: shared memory within a machine, libfabric beyond it.
// Each shard has one; only the first shard's has a network. It never blocks: a send that finds no room fails, and the
// caller tries again later.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "transport/network_pacer.hpp"
#include "transport/shared_memory.hpp"

namespace tern::transport {

namespace fabric {
class Network;
struct Connection;
}  // namespace fabric

struct Route {
    // For filling the payload of a packet that takes this route.
    void copy(std::byte* payload, const std::byte* from, std::size_t size) {
        !remote&& local.is_in_inbox(payload) ? local.writer.copy(payload, from, size) : copy_bytes(payload, from, size);
    }

    LocalRoute local;
    fabric::Connection* remote = nullptr;  // null if shared memory reaches the process
};

class Transport {
public:
    // The first call in a job that spans machines waits for all ranks.
    void open_first();
    void open(int shard, const Transport& first) { shared_memory_.open(shard, first.shared_memory_); }

    // To stop, call begin_leaving() and poll until may_leave(). open_first() may follow.
    void begin_leaving();
    bool may_leave();
    // For the end of that, once the progress thread has stopped.
    void close_network_if_exiting();

    Route route_to(ProcessId process);

    // Calls `fill(payload)` to write `size` bytes, at most max_payload, and sends them; or returns false.
    template <class Fill>
    [[gnu::always_inline]] bool try_send(Route& route, const Header& header, std::size_t size, Fill&& fill) {
        if (!route.remote) [[likely]]
            return shared_memory_.try_send(route.local, header, size, fill);
        std::byte* payload = begin_remote_packet(*route.remote, Header(header), size);
        if (!payload) return false;
        fill(payload);
        end_remote_packet(*route.remote);
        return true;
    }

    // The same for at most short_payload bytes, in few instructions. It also fails where the route has no quick way.
    template <class Fill>
    [[gnu::always_inline]] bool try_send_short(Route& route, const Header& header, std::size_t size, Fill&& fill) {
        return shared_memory_.try_send_in_lane(route.local, header, size, fill);
    }

    // Delivers some of the packets that have arrived, and tells whether anything happened. The receiver has:
    //   handle(packet)   takes any packet. It may send, but not poll.
    //   absorb(packet)   takes a short packet in a few instructions, or returns false.
    //   is_hungry()      whether to look for another after that.
    template <class Receiver>
    [[gnu::always_inline]] bool poll(Receiver& receiver) {
        const bool found = shared_memory_.poll(receiver);
        if (!network_) [[likely]]
            return found;
        return poll_network(found, Handler::of(receiver));
    }

    // Whether a poll might find something. Needs no lock.
    bool has_packets() const { return shared_memory_.has_packets() || has_network_.load(std::memory_order_relaxed); }

    // This process's own. It rings when a packet arrives, and for the network's only after prepare_to_sleep().
    Doorbell& doorbell() { return shared_memory_.doorbell(); }
    void prepare_to_sleep(Nanoseconds limit);

    // Ends any sleep of another rank of this machine.
    void rouse(int local_index) { shared_memory_.doorbell_of(local_index).ring(Doorbell::on_any_shard); }

    // For a rank with nothing to do. Tells whether to call again soon.
    bool step_over_stopped_writer(Nanoseconds now) { return shared_memory_.step_over_stopped_writer(now); }

    // This process's own.
    const Mailbox* own_mailbox() const { return shared_memory_.own_mailbox(); }
    Exposure& exposure(std::uint32_t index) { return shared_memory_.exposure(index); }

    // Has the doorbell ring when a full route has room again.
    static void request_room(Route& route) {
        if (!route.remote) SharedMemory::request_room(route.local);
    }

    // Bulk data goes over a remote route from buffer to buffer, in no order with packets. A later poll calls `done`;
    // until then the buffer is in use.
    //
    // With RDMA, one side registers its memory, which can fail, and the other gets or puts. A put is done when its data
    // has arrived, but one of up to longest_copied_access bytes frees its buffer at once.
    bool has_rdma() const { return has_rdma_; }
    Registration register_memory(std::span<const std::byte> bytes, RemoteAccess access);
    void deregister(RegistrationId id);
    bool try_access(Route& route, OneSided direction, std::span<std::byte> here, RemoteBuffer there, Callback done);
    // Without it, the receiver draws a ticket, unless it gets none for want of resources, and passes it to the sender.
    // Both name the same number of bytes.
    BulkTicket receive_bulk(Route& route, std::span<std::byte> buffer, Callback done);
    void send_bulk(Route& route, BulkTicket ticket, std::span<std::byte> buffer, Callback done);

    // Takes the launcher's word that a process has died, and frees all that was held for it. Not within a poll.
    // Nothing more may be sent to it, though route_to() still works. A later poll calls back for each transfer with it,
    // once the buffer is free; until this call, one that has failed stays pending.
    void lose(ProcessId process);

    // A contact is a few dozen bytes that let another job reach a process. It holds the key of the process's job.
    // These calls open the network if need be, and wait for nobody. A process learns ours from our first packet.
    std::string contact();
    ProcessId introduce(std::string_view contact);
    // Whether a process of another job has taken no packet for some seconds after it was introduced.
    // Packets to it are kept, and still arrive if it was only slow.
    bool unreachable(ProcessId process);

    // "NAME=value", which a job that this one spawns must have to reach it. The network must be open.
    std::vector<std::string> variables_for_spawned_job();

    // Whether contact() or introduce() has ever been called.
    bool meets_other_jobs() const { return meets_other_jobs_; }

    NetworkTraffic network_traffic() const;
    std::uint64_t local_packets_received() const { return shared_memory_.packets_received(); }
    std::uint64_t lane_packets_received() const { return shared_memory_.lane_packets_received(); }

private:
    fabric::Network& network();
    void open_network();
    std::byte* begin_remote_packet(fabric::Connection& connection, const Header& header, std::size_t size);
    void end_remote_packet(fabric::Connection& connection);
    bool poll_network(bool found_locally, Handler deliver);

    fabric::Network* network_ = nullptr;  // open until the process exits, since MPI can be started again
    SharedMemory shared_memory_;
    std::atomic<bool> has_network_ = false;
    bool meets_other_jobs_ = false;
    bool has_rdma_ = false;
    bool is_exiting_ = false;
    NetworkPacer pacer_;
};

}  // namespace tern::transport
