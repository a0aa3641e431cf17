// Moves packets between processes, by whichever way reaches them. It never blocks: a send that finds no room fails,
// and the caller tries again later.
#pragma once

#include "base/error.hpp"
#include "transport/shared_memory.hpp"

namespace tern::transport {

struct Route {
    LocalRoute local;
};

class Transport {
public:
    void open() { shared_memory_.open(); }

    Route route_to(ProcessId process) const {
        const LocalRoute local = shared_memory_.route_to(process);
        if (!local.mailbox) fail(ErrorClass::other, "rank {} is on another machine", process.rank);
        return {local};
    }

    // Calls `fill(payload)` to write `size` bytes, at most max_payload, and sends them; or returns false.
    template <class Fill>
    [[gnu::always_inline]] bool try_send(Route& route, const Header& header, std::size_t size, Fill&& fill) {
        return shared_memory_.try_send(route.local, header, size, fill);
    }

    // Calls `deliver(packet)` for some of the packets that have arrived, and tells whether there were any.
    // `deliver` may send, but not poll.
    template <class Deliver>
    [[gnu::always_inline]] bool poll(Deliver&& deliver) {
        return shared_memory_.poll(deliver);
    }

    // Whether a poll might find something. Needs no lock.
    bool has_packets() const { return shared_memory_.has_packets(); }

    // This process's own; it rings when a packet arrives.
    Doorbell& doorbell() { return shared_memory_.doorbell(); }

    // Has the doorbell ring when a full route has room again.
    static void request_room(Route& route) { SharedMemory::request_room(route.local); }

private:
    SharedMemory shared_memory_;
};

constinit inline Transport wire;

}  // namespace tern::transport
