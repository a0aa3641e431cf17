#include "p2p/observers.hpp"

#include "p2p/peer.hpp"
#include "p2p/request.hpp"

namespace tern {

void observe_transfers(TransferObserver& observer) {
    transfer_observers.push_back(observer);
    peers.for_each([](Peer& peer) { peer.quick_sends = 0; });
}

void observe_receive(Request& receive) {
    receive.has_extras = true;  // which keeps its message off the quick path
    tell_observers(&TransferObserver::receiving, receive);
}

}  // namespace tern
