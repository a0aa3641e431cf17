#include "engine/outbox.hpp"

#include <vector>

namespace tern {
namespace {

constexpr int backlog_burst = 64;

struct WaitingPacket final : Operation {
    WaitingPacket(const transport::Header& header, std::span<const std::byte> payload)
        : header(header), payload(payload.begin(), payload.end()) {}

    transport::Header header;
    std::vector<std::byte> payload;
};

bool try_send_packet(Peer& peer, const transport::Header& header, std::span<const std::byte> payload) {
    const auto fill = [&](std::byte* to) { peer.route.copy(to, payload.data(), payload.size()); };
    return peer.shard.transport.try_send(peer.route, header, payload.size(), fill);
}

Step send_waiting_packet(Request& request) {
    const auto& packet = static_cast<const WaitingPacket&>(*request.operation);
    if (!try_send_packet(*request.peer, packet.header, packet.payload)) return Step::blocked;
    request.phase = Phase::complete;
    return Step::finished;
}

void list_peer(Peer& peer) {
    if (std::exchange(peer.listed, true)) return;
    peer.shard.peers_with_output.push_back(peer);
    signal_waiters(peer.shard.index());  // a sleeping thread may have to carry this on
}

void join_backlog(Request& request) {
    request.peer->backlog.push_back(request);
    request.peer->quick_sends = 0;
    list_peer(*request.peer);
}

// The request is out of the queue during its step, so that the step may put it into another.
Step step_first(List<Request>& queue) {
    Request* request = queue.pop_front();
    if (!request) return Step::blocked;
    const Step step = request->step(*request);
    if (step < Step::finished) {
        queue.push_front(*request);
    } else if (step == Step::finished && request->phase == Phase::complete) {
        request->complete();
    }
    return step;
}

}  // namespace

void send_in_order(Request& request) {
    assert(core_lock.holds(request.peer->shard.index()));
    if (!request.peer->backlog.empty() || request.step(request) != Step::finished) return join_backlog(request);
    if (request.phase == Phase::complete) request.complete();
}

void start_stream(Request& request) {
    request.peer->streams.push_back(request);
    list_peer(*request.peer);
}

void start_stream_in_front(Request& request) {
    request.peer->streams.push_front(request);
    list_peer(*request.peer);
}

Request* send_packet(Peer& peer, const transport::Header& header, std::span<const std::byte> payload) {
    assert(core_lock.holds(peer.shard.index()) && payload.size() <= transport::max_payload);
    if (has_failed(peer.process)) return nullptr;
    if (peer.backlog.empty() && try_send_packet(peer, header, payload)) return nullptr;
    Request& request = peer.shard.create_request(Phase::control);
    request.peer = &peer;
    request.status = {};
    request.step = send_waiting_packet;
    request.set_operation(std::make_unique<WaitingPacket>(header, payload));
    join_backlog(request);
    return &request;
}

void send_packet_and_forget(Peer& peer, const transport::Header& header, std::span<const std::byte> payload) {
    if (Request* waiting = send_packet(peer, header, payload)) waiting->detach();
}

bool send_backlog(Peer& peer) {
    int sent = 0;
    Step last = Step::finished;
    while (sent < backlog_burst && (last = step_first(peer.backlog)) == Step::finished) ++sent;
    return sent > 0 || last == Step::advanced;
}

// One piece of a stream at a time, so that a rank which also receives keeps both directions moving.
[[gnu::noinline]] bool send_output(Shard& shard) {
    bool sent = false;
    for (Peer *peer = shard.peers_with_output.first(), *next; peer; peer = next) {
        sent |= send_backlog(*peer);
        sent |= step_first(peer->streams) != Step::blocked;
        next = List<Peer>::after(*peer);
        if (peer->backlog.empty() && peer->streams.empty()) {
            shard.peers_with_output.remove(*peer);
            peer->listed = false;
        }
    }
    return sent;
}

void request_room(Shard& shard) {
    for (Peer* peer = shard.peers_with_output.first(); peer; peer = List<Peer>::after(*peer))
        transport::Transport::request_room(peer->route);
}

}  // namespace tern
