// Moves large buffers as tagged messages, straight from the sender's memory into the receiver's.
//
// The tag is the receiver's ticket, which it gives out once. A buffer that is larger than either provider's largest
// message goes in pieces, one after the other.
#pragma once

#include "transport/fabric/connection.hpp"

namespace tern::transport::fabric {

// `bytes` is the piece under way.
struct BulkTransfer : Work {
    Connection* peer;
    BulkTicket ticket;
    std::span<std::byte> rest;
    Region registration;
    Callback done;
};

class BulkMover {
public:
    BulkMover(Endpoint& endpoint, const Contact& self, std::size_t most_receives);

    BulkTicket receive(Connection& peer, std::span<std::byte> buffer, Callback done);
    void send(Connection& peer, BulkTicket ticket, std::span<std::byte> buffer, Callback done);

    // Posts what the provider could not take before. Tells whether it took any.
    bool flush();

    // A piece is done. After the last one this calls back and frees the transfer.
    void completed(BulkTransfer& transfer);

    bool has_waiting() const { return !waiting_sends_.empty() || !waiting_receives_.empty(); }
    bool has_posted() const { return sends_posted_ > 0; }
    std::uint64_t transfers_received() const { return transfers_received_; }

private:
    std::unique_ptr<BulkTransfer> prepare(Work::Kind kind, Connection& peer, BulkTicket ticket,
                                          std::span<std::byte> buffer, Callback done);
    void cut_piece(BulkTransfer& transfer) const;
    bool try_post(BulkTransfer& transfer);
    bool post_in_order(List<Work>& waiting);

    Endpoint& endpoint_;
    const Contact& self_;
    List<Work> waiting_sends_;
    List<Work> waiting_receives_;
    std::size_t receives_left_;
    int sends_posted_ = 0;
    std::uint32_t last_ticket_;
    std::uint64_t transfers_received_ = 0;
};

}  // namespace tern::transport::fabric
