// Moves data straight between the memory of two processes: by RDMA where the adapter has it, and otherwise as tagged
// messages, whose tag is a ticket that the receiver gives out once.
//
// A buffer that is larger than either provider's largest message goes in pieces, one after the other. Each peer's
// transfers wait in a queue of their own, so that one which takes nothing holds up no other.
#pragma once

#include <unordered_map>

#include "transport/fabric/buffer_pool.hpp"
#include "transport/fabric/faults.hpp"

namespace tern::transport::fabric {

struct Unfinished;

// `bytes` is the piece under way.
struct BulkTransfer : Work, Link<Unfinished> {
    enum class State {
        waiting,  // in a queue
        posted,
        collected,  // its completion waits for a poll
        stopped,    // it has failed, or its peer is lost
    };

    Connection* peer;
    std::span<std::byte> rest;
    Callback done;  // has no function once it has been called
    State state = State::waiting;
    BulkTicket ticket = BulkTicket::none;

    // For RDMA. The buffer is either registered or copied.
    RemoteBuffer there;  // of the piece
    RegistrationId registration = RegistrationId::none;
    Work* stage = nullptr;
    std::byte* unstaged = nullptr;

    // Once its peer is lost.
    int rounds_since_loss = 0;
    std::unique_ptr<std::byte[]> sink;  // takes the place of a receive's buffer
    Region abandoned_region;
};

class BulkMover {
public:
    BulkMover(Endpoint& endpoint, const Contact& self, Faults& faults, std::size_t most_receives);
    // The endpoint must have been shut down.
    ~BulkMover();

    // These are as in Transport.
    BulkTicket receive(Connection& peer, std::span<std::byte> buffer, Callback done);
    void send(Connection& peer, BulkTicket ticket, std::span<std::byte> buffer, Callback done);
    Registration register_memory(std::span<const std::byte> bytes, std::uint64_t access);
    void deregister(RegistrationId id);
    bool try_access(Connection& peer, OneSided direction, std::span<std::byte> here, RemoteBuffer there, Callback done);

    void deregister_all() { registered_.clear(); }

    // Posts what the provider could not take before. Tells whether it took any.
    bool flush();

    // A piece is done. After the last one this calls back and frees the transfer. One that has failed is kept.
    void completed(BulkTransfer& transfer);

    // Stops the transfers with a peer that is lost. wind_up() calls back for them, which is for a poll that has taken
    // all completions. It can become due in completed() too, and in note_round(), which tells whether it has.
    void lose(Connection& peer);
    bool note_round();
    bool must_wind_up() const { return must_wind_up_; }
    void wind_up();

    bool has_waiting() const { return !peers_with_waiting_.empty() || !waiting_receives_.empty(); }
    bool has_posted() const { return posted_ > 0; }
    std::uint64_t transfers_received() const { return transfers_received_; }

private:
    using Transfers = List<BulkTransfer, Unfinished>;

    struct Registered {
        Region region;
        std::size_t size;
    };

    static std::unique_ptr<BulkTransfer> make_transfer(Work::Kind kind, Connection& peer, std::span<std::byte> buffer,
                                                       Callback done);
    void start(std::unique_ptr<BulkTransfer> transfer);
    void finish(BulkTransfer& transfer);
    void wind_up(BulkTransfer& transfer);
    bool try_post_sink(BulkTransfer& receive);
    void cut_piece(BulkTransfer& transfer) const;
    void wait_for_turn(BulkTransfer& transfer);
    bool try_post(BulkTransfer& transfer);
    bool post_in_order(List<Work>& waiting);

    Endpoint& endpoint_;
    const Contact& self_;
    Faults& faults_;
    Transfers unfinished_;
    std::vector<Connection*> peers_with_waiting_;
    List<Work> waiting_receives_;
    std::size_t receives_left_;
    int posted_ = 0;  // of all but receives
    std::uint32_t last_ticket_;
    std::uint64_t transfers_received_ = 0;
    bool must_wind_up_ = false;
    bool counts_rounds_ = false;  // for some transfer with a lost peer
    bool round_has_passed_ = false;

    BufferPool<Work> stages_;
    std::unordered_map<RegistrationId, Registered> registered_;
    std::size_t registered_size_ = 0;
    std::uint32_t last_registration_ = 0;
};

}  // namespace tern::transport::fabric
