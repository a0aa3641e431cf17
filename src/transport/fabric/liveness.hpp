// Finds out what has become of the peers that this process waits for, and reports it if that is a fault.
//
// Time decides only when to ask. A peer counts as gone once its Presence refuses a connection, or its host's kernel
// answers no more keep-alives. So a peer may compute, swap or be stopped for any time.
#pragma once

#include "transport/fabric/link_monitor.hpp"
#include "transport/fabric/sender.hpp"

namespace tern::transport::fabric {

class Liveness {
public:
    Liveness(Endpoint& endpoint, Directory& directory, Sender& sender, Faults& faults);

    // To be called a few times a second. Tells whether it has learnt something that a wait may depend on.
    bool make_round(Nanoseconds elapsed);

    // That a peer was outside MPI says nothing of data that is sent later.
    void forget_findings();

    void note_failed_send(const FrameBuffer& buffer);

    // It is a fault if a peer has missed data and gave no word of leaving. All that has arrived must have been handled.
    void judge_missed_data();

    void report_failure(Connection& peer, int error);

    // Asks no more after it, and soon ends what connections are left.
    void lose(Connection& peer);

private:
    // Tries the port `in_mpi`, and if that refuses, `alive`.
    struct Inquiry {
        Connection* peer;
        TcpProbe probe;
        bool asks_if_alive = false;
    };

    struct RecentLoss {
        const Connection* peer;
        int rounds = 0;
    };

    void disconnect_lost_peers();
    bool is_awaited(const Connection& peer) const;
    void consider(Connection& peer);
    bool advance(Inquiry& inquiry);
    void note_no_answer(Connection& peer);
    void note_silent_host(Connection& peer);
    TcpProbe probe_of(const Connection& peer, Port port) const;
    std::string name_of(const Connection& peer) const;

    Endpoint& endpoint_;
    Directory& directory_;
    Sender& sender_;
    Faults& faults_;
    LinkMonitor links_;
    std::vector<Inquiry> inquiries_;
    std::vector<RecentLoss> recent_losses_;
    bool has_news_ = false;
};

}  // namespace tern::transport::fabric
