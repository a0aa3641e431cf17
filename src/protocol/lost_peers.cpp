#include "protocol/lost_peers.hpp"

#include <vector>

#include "protocol/receiving.hpp"
#include "protocol/rendezvous.hpp"

namespace tern {
namespace {

[[gnu::cold]] void drop_messages_from(Shard& shard, ProcessId sender) {
    std::vector<Message*> messages;
    shard.unexpected.for_each([&](Message& each) {
        if (each.sender == sender) messages.push_back(&each);
    });
    for (Message* message : messages) {
        shard.unexpected.remove(*message);
        free_message(shard, *message);
    }
}

// The network ends those that are in bulk, when it has let go of their buffers.
[[gnu::cold]] void fail_transfers_with(Peer& peer) {
    const std::unique_ptr<Assembly> partial(std::exchange(peer.assembly, nullptr));
    if (partial && !partial->receive && partial->kept) Message::destroy(*partial->kept);
    peer.backlog = {};
    peer.streams = {};
    Request::for_each([&](Request& request) {
        if (request.phase < Phase::queued || request.phase == Phase::posted || request.phase == Phase::in_bulk ||
            request.peer != &peer)
            return;
        forget_rendezvous(request);
        const bool has_all_data = request.phase == Phase::answering;
        has_all_data ? request.complete() : request.fail_with(failure_of(peer.process));
    });
}

}  // namespace

[[gnu::cold]] void lose_peer(ProcessId process) {
    engine.transport().lose(process);
    engine.for_each_shard([&](Shard& shard) {
        drop_messages_from(shard, process);
        if (Peer* peer = shard.peers.find(process)) fail_transfers_with(*peer);
    });
}

}  // namespace tern
