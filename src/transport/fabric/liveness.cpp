#include "transport/fabric/liveness.hpp"

#include <bit>

#include "base/error.hpp"
#include "transport/fabric/dead_sockets.hpp"

namespace tern::transport::fabric {
namespace {

// Until then a failed send may only mean that the provider has replaced a new connection.
constexpr int repeats_before_failure_counts = 2;
// By then the processes that a loss has made turn to this one have introduced themselves.
constexpr int rounds_until_disconnection = 4;
constexpr unsigned most_rounds_between_inquiries = 16;
constexpr std::size_t most_inquiries = 32;  // each takes a descriptor

bool is_time_to_inquire(unsigned rounds_in_doubt) {
    return rounds_in_doubt > 1 &&
           (std::has_single_bit(rounds_in_doubt) || rounds_in_doubt % most_rounds_between_inquiries == 0);
}

bool end_is_no_fault(const Connection& peer) { return peer.left_before || peer.may_be_gone || peer.is_namesake; }

}  // namespace

Liveness::Liveness(Endpoint& endpoint, Directory& directory, Sender& sender, Faults& faults)
    : endpoint_(endpoint),
      directory_(directory),
      sender_(sender),
      faults_(faults),
      links_(endpoint.provider().name, directory.self()) {}

bool Liveness::make_round(Nanoseconds elapsed) {
    directory_.for_each([&](Connection& peer) { consider(peer); });
    for (Inquiry& inquiry : std::exchange(inquiries_, {}))
        if (!advance(inquiry)) inquiries_.push_back(std::move(inquiry));
    for (Connection* peer : links_.check(elapsed)) note_silent_host(*peer);
    if (!recent_losses_.empty()) disconnect_lost_peers();
    return std::exchange(has_news_, false);
}

void Liveness::lose(Connection& peer) {
    std::erase_if(inquiries_, [&](const Inquiry& inquiry) { return inquiry.peer == &peer; });
    if (links_.uses_tcp() && peer.has_address()) recent_losses_.push_back({&peer});
}

// An accepted connection shows only its host, so it is left alone while a process there is known and has not ended.
// One that is yet unknown repeats its frames.
void Liveness::disconnect_lost_peers() {
    DeadAddresses dead;
    for (RecentLoss& loss : recent_losses_) {
        if (++loss.rounds < rounds_until_disconnection) continue;
        dead.endpoints.insert(loss.peer->contact.address);
        dead.hosts.insert(with_port(loss.peer->contact.address, 0));
    }
    if (std::erase_if(recent_losses_,
                      [](const RecentLoss& loss) { return loss.rounds >= rounds_until_disconnection; }) == 0)
        return;
    directory_.for_each([&](const Connection& peer) {
        if (peer.has_ended()) return;
        dead.endpoints.erase(peer.contact.address);
        dead.hosts.erase(with_port(peer.contact.address, 0));
    });
    shut_down_sockets(directory_.self().address, dead);
}

void Liveness::forget_findings() {
    inquiries_.clear();
    directory_.for_each([](Connection& peer) {
        peer.rounds_in_doubt = 0;
        if (!peer.has_ended()) peer.whereabouts = Connection::Whereabouts::assumed_in_mpi;
    });
}

// Acknowledgements are not hurried, so one that is missing is no reason to ask unless something depends on it.
bool Liveness::is_awaited(const Connection& peer) const {
    if (peer.listed || peer.frames_posted > 0 || peer.has_bulk() || peer.send_error != 0 || peer.may_be_gone ||
        peer.has_fault)
        return true;
    if (sender_.leaving && (peer.last_needed || peer.receipt != Receipt::none)) return true;
    return peer.frames_unacknowledged() >= frame_window || !peer.kept.empty();
}

void Liveness::consider(Connection& peer) {
    if (!peer.has_address() || peer.has_ended()) return;
    if (peer.of_own_job()) links_.add(peer);
    const bool answers = std::exchange(peer.heard, false) && peer.send_error == 0;
    if (answers || !is_awaited(peer)) {
        peer.rounds_in_doubt = 0;
        return;
    }
    if (inquiries_.size() == most_inquiries || !is_time_to_inquire(++peer.rounds_in_doubt)) return;
    links_.add(peer);
    if (peer.contact.ports) return inquiries_.push_back({&peer, probe_of(peer, peer.contact.ports.in_mpi)});
    sender_.request_header(peer);  // only a failure of that can tell
    note_no_answer(peer);
}

// Tells whether the inquiry is over.
bool Liveness::advance(Inquiry& inquiry) {
    Connection& peer = *inquiry.peer;
    switch (inquiry.probe.state()) {
        case TcpProbe::State::pending: return false;
        case TcpProbe::State::unsent: return true;
        case TcpProbe::State::silent: note_no_answer(peer); return true;
        case TcpProbe::State::accepted:
        case TcpProbe::State::closed:
            if (!inquiry.asks_if_alive && peer.send_error != 0) report_failure(peer, peer.send_error);
            return true;
        case TcpProbe::State::refused: break;
    }
    has_news_ = true;
    if (peer.has_ended() || std::exchange(inquiry.asks_if_alive, true)) {
        sender_.give_up(peer);
        return true;
    }
    peer.whereabouts = Connection::Whereabouts::outside_mpi;
    inquiry.probe = probe_of(peer, peer.contact.ports.alive);
    return advance(inquiry);
}

// The provider's word on a failed send is then all the evidence that there is.
void Liveness::note_no_answer(Connection& peer) {
    if (peer.send_error == 0) return;
    if (!end_is_no_fault(peer) && (peer.contact.ports || !sender_.leaving))
        return report_failure(peer, peer.send_error);
    sender_.give_up(peer);
    has_news_ = true;
}

void Liveness::note_silent_host(Connection& peer) {
    if (peer.has_ended() || (!peer.of_own_job() && !is_awaited(peer))) return;
    if (!end_is_no_fault(peer) || peer.of_own_job())
        return faults_.report(
            peer, fmt::format("host {} (rank {} at {}) has not answered {} for {} s: the link between them has failed, "
                              "a firewall is in the way, or TERN_INTERFACE should name another network",
                              peer.contact.host, peer.contact.process.rank, endpoint_.describe(peer.contact.address),
                              directory_.self().host, seconds_of_silence_allowed));
    peer.whereabouts = Connection::Whereabouts::outside_mpi;
    has_news_ = true;
}

void Liveness::note_failed_send(const FrameBuffer& buffer) {
    Connection& peer = *buffer.destination;
    if (peer.is_lost) return;
    if (!peer.settled && !peer.kept.empty() && peer.repeats < repeats_before_failure_counts) return;
    if ((!buffer.needed && !buffer.watched && (peer.contact.ports || !is_awaited(peer))) || peer.send_error != 0)
        return;
    peer.send_error = buffer.error;
    peer.rounds_in_doubt = 1;
    std::erase_if(inquiries_, [&](const Inquiry& older) { return older.peer == &peer; });
}

void Liveness::judge_missed_data() {
    directory_.for_each([&](Connection& peer) {
        if (!std::exchange(peer.missed_data, false) || sender_.leaving || end_is_no_fault(peer)) return;
        if (!peer.has_address())
            return faults_.report(
                peer, fmt::format("cannot reach rank {}, which exited without calling MPI_Init or MPI_Session_init",
                                  peer.contact.process.rank));
        faults_.report_after_launcher(
            peer, fmt::format("cannot reach {}: it has ended{}", name_of(peer),
                              peer.settled ? "" : ", or TERN_INTERFACE should name another network"));
    });
}

void Liveness::report_failure(Connection& peer, int error) {
    faults_.report_after_launcher(
        peer, fmt::format("lost the connection to {}: {}", name_of(peer), library().strerror(error)));
}

TcpProbe Liveness::probe_of(const Connection& peer, Port port) const {
    return {directory_.self().address, with_port(peer.contact.address, port)};
}

std::string Liveness::name_of(const Connection& peer) const {
    const Contact& contact = peer.contact;
    return fmt::format("rank {}{} at {}{}{}", contact.process.rank,
                       peer.of_own_job() ? "" : fmt::format(" of job {:08x}", contact.process.job),
                       endpoint_.describe(contact.address), contact.host.empty() ? "" : " on ", contact.host);
}

}  // namespace tern::transport::fabric
