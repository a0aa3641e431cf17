#include "transport/fabric/bulk.hpp"

#include <rdma/fi_errno.h>

#include <algorithm>
#include <new>

#include "launch/machine.hpp"

namespace tern::transport::fabric {
namespace {

// In each direction. Beyond it, only a peer with nothing under way gets another.
constexpr int most_bulk_transfers_posted = 256;
constexpr int most_posted_to_peer = 64;
constexpr std::size_t stages_per_block = 32;
// By then a lost peer's last bytes have come, and Liveness has ended its connection.
constexpr int rounds_until_abandoned = 8;

// rxm's protocol for long messages does not survive the death of a peer.
bool has_tagged_transfers(const Endpoint& endpoint) {
    return !endpoint.has_rdma() && !(endpoint.provider().is_rxm() && launch::job().tolerates_failures);
}

void call_once(Callback& callback) {
    if (const Callback done = std::exchange(callback, {}); done.function) done.function(done.argument);
}

}  // namespace

// Tickets start anywhere, so that a stranger cannot tell which are in use.
BulkMover::BulkMover(Endpoint& endpoint, const Contact& self, Faults& faults, std::size_t most_receives)
    : endpoint_(endpoint),
      self_(self),
      faults_(faults),
      receives_left_(has_tagged_transfers(endpoint) ? std::min<std::size_t>(most_receives, most_bulk_transfers_posted)
                                                    : 0),
      last_ticket_(launch::random_value<std::uint32_t>()),
      stages_(endpoint, longest_copied_access, stages_per_block, FI_READ | FI_WRITE) {}

BulkMover::~BulkMover() {
    while (const BulkTransfer* transfer = unfinished_.pop_front()) delete transfer;
}

BulkTicket BulkMover::receive(Connection& peer, std::span<std::byte> buffer, Callback done) {
    if (receives_left_ == 0 || peer.is_lost) return BulkTicket::none;
    if (BulkTicket{++last_ticket_} == BulkTicket::none) ++last_ticket_;
    std::unique_ptr<BulkTransfer> transfer = make_transfer(Work::Kind::incoming_bulk, peer, buffer, done);
    transfer->ticket = BulkTicket{last_ticket_};
    cut_piece(*transfer);
    if (!try_post(*transfer)) return BulkTicket::none;
    --receives_left_;
    unfinished_.push_back(*transfer);
    return transfer.release()->ticket;
}

void BulkMover::send(Connection& peer, BulkTicket ticket, std::span<std::byte> buffer, Callback done) {
    std::unique_ptr<BulkTransfer> transfer = make_transfer(Work::Kind::outgoing_bulk, peer, buffer, done);
    transfer->ticket = ticket;
    peer.receipt = Receipt::due;
    start(std::move(transfer));
}

Registration BulkMover::register_memory(std::span<const std::byte> bytes, std::uint64_t access) {
    if (bytes.size() > endpoint_.max_registered_size() - registered_size_) return {};
    std::optional<Region> region = endpoint_.register_memory(bytes, access);
    if (!region) return {};
    RegistrationId id{};
    while (id == RegistrationId::none || registered_.contains(id)) id = RegistrationId{++last_registration_};
    const RemoteBuffer remote = *region ? endpoint_.as_seen_by_peers(*region, bytes.data()) : RemoteBuffer{};
    registered_[id] = {std::move(*region), bytes.size()};
    registered_size_ += bytes.size();
    return {id, remote};
}

void BulkMover::deregister(RegistrationId id) {
    if (const auto entry = registered_.extract(id)) registered_size_ -= entry.mapped().size;
}

bool BulkMover::try_access(Connection& peer, OneSided direction, std::span<std::byte> here, RemoteBuffer there,
                           Callback done) {
    const bool puts = direction == OneSided::put;
    std::unique_ptr<BulkTransfer> transfer = make_transfer(puts ? Work::Kind::put : Work::Kind::get, peer, here, done);
    transfer->there = there;
    if (here.size() > longest_copied_access) {
        transfer->registration = register_memory(here, puts ? FI_WRITE : FI_READ).id;
        if (transfer->registration == RegistrationId::none) return false;
        transfer->region = registered_[transfer->registration].region.get();
    } else {
        transfer->stage = stages_.take();
        if (!transfer->stage) return false;
        transfer->region = transfer->stage->region;
        transfer->rest = transfer->stage->bytes.first(here.size());
        transfer->unstaged = here.data();
        if (puts) std::ranges::copy(here, transfer->rest.data());
    }
    start(std::move(transfer));
    return true;
}

bool BulkMover::flush() {
    bool posted = post_in_order(waiting_receives_);
    std::erase_if(peers_with_waiting_, [&](Connection* peer) {
        posted |= post_in_order(peer->bulk_waiting);
        return peer->bulk_waiting.empty();
    });
    return posted;
}

void BulkMover::completed(BulkTransfer& transfer) {
    Connection& peer = *transfer.peer;
    transfer.state = BulkTransfer::State::stopped;
    if (peer.is_lost) {
        must_wind_up_ = true;
        return;
    }
    const bool is_receive = transfer.kind == Work::Kind::incoming_bulk;
    if (!is_receive) {
        --posted_;
        --peer.bulk_posted;
    }
    if (transfer.error != 0) return;
    if (!transfer.rest.empty()) {
        cut_piece(transfer);
        transfer.state = BulkTransfer::State::waiting;
        return is_receive ? waiting_receives_.push_back(transfer) : wait_for_turn(transfer);
    }
    transfers_received_ += is_receive;
    peer.traffic_balance -= is_receive;
    if (transfer.stage && transfer.kind == Work::Kind::get) std::ranges::copy(transfer.bytes, transfer.unstaged);
    finish(transfer);
}

void BulkMover::finish(BulkTransfer& transfer) {
    receives_left_ += transfer.kind == Work::Kind::incoming_bulk;
    if (transfer.stage) stages_.give_back(*transfer.stage);
    deregister(transfer.registration);
    unfinished_.remove(transfer);
    Callback done = transfer.done;
    delete &transfer;
    call_once(done);
}

void BulkMover::lose(Connection& peer) {
    posted_ -= std::exchange(peer.bulk_posted, 0);
    peer.bulk_waiting = {};
    std::erase(peers_with_waiting_, &peer);
    for (BulkTransfer* transfer = unfinished_.first(); transfer; transfer = Transfers::after(*transfer)) {
        if (transfer->peer != &peer) continue;
        must_wind_up_ = true;
        const bool is_receive = transfer->kind == Work::Kind::incoming_bulk;
        if (transfer->state == BulkTransfer::State::waiting) {
            if (is_receive) waiting_receives_.remove(*transfer);
            transfer->state = BulkTransfer::State::stopped;
        } else if (is_receive && transfer->state == BulkTransfer::State::posted) {
            endpoint_.cancel_receive(*transfer);
        }
    }
}

bool BulkMover::note_round() {
    round_has_passed_ = counts_rounds_;
    must_wind_up_ |= counts_rounds_;
    return counts_rounds_;
}

// A callback may start transfers, but ends none.
void BulkMover::wind_up() {
    must_wind_up_ = counts_rounds_ = false;
    for (BulkTransfer *transfer = unfinished_.first(), *next; transfer; transfer = next) {
        next = Transfers::after(*transfer);
        if (transfer->peer->is_lost) wind_up(*transfer);
    }
    round_has_passed_ = false;
}

// What the provider never completes is abandoned: as the peer neither reads nor writes, its buffer stays untouched.
// The transfer itself is kept, in case a completion comes after all.
void BulkMover::wind_up(BulkTransfer& transfer) {
    if (transfer.state == BulkTransfer::State::stopped && !try_post_sink(transfer)) return finish(transfer);
    if (transfer.rounds_since_loss == rounds_until_abandoned) return;
    transfer.rounds_since_loss += round_has_passed_;
    if (transfer.rounds_since_loss < rounds_until_abandoned) {
        counts_rounds_ = true;
        if (!transfer.sink && !transfer.stage) return;
    } else if (transfer.sink) {
        if (transfer.state == BulkTransfer::State::posted) endpoint_.cancel_receive(transfer);
    } else if (const auto entry = registered_.extract(transfer.registration)) {
        transfer.abandoned_region = std::move(entry.mapped().region);
        registered_size_ -= entry.mapped().size;
    }
    call_once(transfer.done);
}

// The data of a cancelled receive may still be on its way. The TCP providers would read no further on that connection,
// and once it is reset their wait descriptor would stay readable.
bool BulkMover::try_post_sink(BulkTransfer& receive) {
    if (receive.kind != Work::Kind::incoming_bulk || receive.error != FI_ECANCELED || !receive.done.function)
        return false;
    receive.sink.reset(new (std::nothrow) std::byte[receive.bytes.size()]);
    if (!receive.sink) return false;
    receive.bytes = {receive.sink.get(), receive.bytes.size()};
    return try_post(receive);
}

std::unique_ptr<BulkTransfer> BulkMover::make_transfer(Work::Kind kind, Connection& peer, std::span<std::byte> buffer,
                                                       Callback done) {
    std::unique_ptr<BulkTransfer> transfer(new BulkTransfer{{}, {}, &peer, buffer, done});
    transfer->kind = kind;
    return transfer;
}

void BulkMover::start(std::unique_ptr<BulkTransfer> transfer) {
    BulkTransfer& started = *transfer.release();
    unfinished_.push_back(started);
    if (started.peer->is_lost) {
        started.state = BulkTransfer::State::stopped;
        must_wind_up_ = true;
        return;
    }
    cut_piece(started);
    if (!started.peer->bulk_waiting.empty() || !try_post(started)) wait_for_turn(started);
}

void BulkMover::cut_piece(BulkTransfer& transfer) const {
    const std::size_t limit = std::min(self_.max_message_size, transfer.peer->contact.max_message_size);
    transfer.there = transfer.there.at(std::ssize(transfer.bytes));
    transfer.bytes = transfer.rest.first(std::min(transfer.rest.size(), limit));
    transfer.rest = transfer.rest.subspan(transfer.bytes.size());
}

void BulkMover::wait_for_turn(BulkTransfer& transfer) {
    if (transfer.peer->bulk_waiting.empty()) peers_with_waiting_.push_back(transfer.peer);
    transfer.peer->bulk_waiting.push_back(transfer);
}

bool BulkMover::try_post(BulkTransfer& transfer) {
    const auto tag = static_cast<std::uint64_t>(transfer.ticket);
    if (transfer.kind == Work::Kind::incoming_bulk) {
        if (!endpoint_.try_receive_tagged(transfer, tag)) return false;
    } else {
        Connection& peer = *transfer.peer;
        const auto post = [&] {
            return transfer.kind == Work::Kind::outgoing_bulk
                       ? endpoint_.try_send_tagged(transfer, peer.address, tag)
                       : endpoint_.try_access(transfer, peer.address, transfer.there);
        };
        if (peer.bulk_posted >= (posted_ >= most_bulk_transfers_posted ? 1 : most_posted_to_peer) || peer.has_fault ||
            !faults_.attempt(peer, post))
            return false;
        ++posted_;
        ++peer.bulk_posted;
    }
    transfer.state = BulkTransfer::State::posted;
    return true;
}

bool BulkMover::post_in_order(List<Work>& waiting) {
    bool posted = false;
    while (!waiting.empty() && try_post(static_cast<BulkTransfer&>(*waiting.first()))) {
        waiting.pop_front();
        posted = true;
    }
    return posted;
}

}  // namespace tern::transport::fabric
