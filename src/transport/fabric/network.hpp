// Packets and bulk data between machines, and between jobs, through libfabric. See docs/network.md.
//
// Callers hold the first shard's lock. The network's calls on the progress thread do not take that: they only post what
// waits, collect completions and frames for the next poll, and ring the doorbell. A lock of its own keeps the two
// apart. A failure of the network ends the job, as no call could be told what was lost; see Faults.
#pragma once

#include <mutex>

#include "transport/doorbell.hpp"
#include "transport/fabric/bulk.hpp"
#include "transport/fabric/liveness.hpp"
#include "transport/fabric/presence.hpp"
#include "transport/fabric/receiver.hpp"
#include "transport/progress_thread.hpp"

namespace tern::transport::fabric {

// Its calls are those of Transport, which describes them.
class Network {
public:
    // For a job on one machine, which needs it only to reach others.
    static std::unique_ptr<Network> open_alone(Doorbell& doorbell);
    // Waits for all ranks.
    static std::unique_ptr<Network> open_with_job(Doorbell& doorbell);

    Network(Doorbell& doorbell, int least_standing);
    // The progress thread must not run.
    ~Network();

    bool has_rdma() const { return endpoint_.has_rdma(); }
    bool has_left() const { return has_left_; }
    std::vector<std::string> variables_for_spawned_job() const;
    std::string contact() const;
    ProcessId introduce(std::string_view contact);
    bool unreachable(ProcessId process);
    Connection* connection_to(ProcessId process);
    void lose(ProcessId process);

    // The lock is held from a begin_packet() that succeeds until end_packet().
    std::byte* begin_packet(Connection& connection, const Header& header, std::size_t size);
    void end_packet(Connection& connection);

    BulkTicket receive_bulk(Connection& connection, std::span<std::byte> buffer, Callback done);
    void send_bulk(Connection& connection, BulkTicket ticket, std::span<std::byte> buffer, Callback done);

    Registration register_memory(std::span<const std::byte> bytes, RemoteAccess access);
    void deregister(RegistrationId id);
    bool try_access(Connection& connection, OneSided direction, std::span<std::byte> here, RemoteBuffer there,
                    Callback done);

    bool poll(Handler deliver);
    void ring_on_arrival(Nanoseconds limit);

    void begin_leaving();
    bool may_leave();
    void resume();

    NetworkTraffic traffic() const {
        return {sent_, receiver_.packets_received() + bulk_.transfers_received(), written_off_};
    }

private:
    template <class Action>
    auto guarded(Action action);

    void start_serving();
    void timer_ran_out();
    void became_readable();
    void ring() { doorbell_.ring(Doorbell::on_shard(0) | Doorbell::progress_thread); }

    bool flush();
    bool collect(Patience patience = Patience::none);
    void notice_closed_connections();
    bool serve_while_program_computes();
    bool take_leave_of(Connection& connection);
    void make_round();
    void keep_watch();
    void set_timer(Nanoseconds delay);

    std::recursive_mutex mutex_;  // handlers send
    Doorbell& doorbell_;
    Endpoint endpoint_;
    Presence presence_{endpoint_};
    Directory directory_{endpoint_, presence_.ports()};
    Faults faults_;
    Sender sender_{endpoint_, directory_.self(), faults_};
    Receiver receiver_{endpoint_, directory_, sender_};
    BulkMover bulk_{endpoint_, directory_.self(), faults_,
                    endpoint_.max_receives() - Receiver::buffer_count(endpoint_)};
    Liveness liveness_{endpoint_, directory_, sender_, faults_};
    Timer timer_{[this] { timer_ran_out(); }};
    DescriptorWatch arrivals_{[this] { became_readable(); }};

    List<Work> completed_;  // left for a poll
    std::uint64_t sent_ = 0;
    std::int64_t written_off_ = 0;
    Nanoseconds timer_delay_ = 0;  // as last set
    bool timer_is_for_waiting_work_ = false;
    bool polled_since_sleep_ = false;
    bool polled_since_visit_ = false;  // of the progress thread
    Nanoseconds last_round_ = monotonic_time();
    Nanoseconds last_send_to_other_job_ = 0;
    Nanoseconds sleep_ends_ = 0;
    bool has_left_ = false;
};

}  // namespace tern::transport::fabric
