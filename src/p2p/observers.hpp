// Where the layer of tools looks in on messages and on waiting. All of it is called under the lock.
#pragma once

#include "base/list.hpp"
#include "base/system.hpp"

namespace tern {

namespace transport {
struct Packet;
}

class Context;
class Waiter;
struct Arrival;
struct Message;
struct Request;

// Sees the transfers on all channels, under the rules of Observer. Observed transfers never take the quick paths.
class TransferObserver : public Link<TransferObserver> {
public:
    // Nothing has left yet, so the request may still be changed.
    virtual void sending(Request& /*send*/) {}
    virtual void receiving(Request& /*receive*/) {}
    virtual void matched(Request& /*receive*/, const Arrival& /*message*/) {}
    virtual void arrived_unexpected(const Message& /*message*/) {}
    // Its context has ended.
    virtual void discarding(const Message& /*message*/) {}

protected:
    ~TransferObserver() = default;
};

using TransferObservers = List<TransferObserver, TransferObserver>;
constinit inline TransferObservers transfer_observers;

// For the rest of the process's life.
void observe_transfers(TransferObserver& observer);

[[gnu::cold]] void observe_receive(Request& receive);

template <class... Parameters>
[[gnu::always_inline]] inline void tell_observers(void (TransferObserver::*event)(Parameters...),
                                                  std::type_identity_t<Parameters>... arguments) {
    for (TransferObserver* each = transfer_observers.first(); each; each = TransferObservers::after(*each))
        [[unlikely]] (each->*event)(arguments...);
}

// The note of a buffered send on the user channel, where notes have no other use while nobody observes.
inline constexpr std::uint32_t buffered_note = 1;

// The layer of tools defines these. A job that asks for no tool, and never waits for long, calls none of them.
namespace tool {

void start_requested_tools();
// All ranks of `world` call this together. Without a world each speaks for itself.
void conclude_requested_tools(Context* world);
constinit inline bool some_are_requested = false;

// How many naps in a row must pass undisturbed, about 0.6 s at first, until a waiter calls watch_wait() before each
// further one. That gives the longest time to nap.
constinit inline int naps_before_watch = 4;
Nanoseconds watch_wait(const Waiter& waiter);
void forget_wait(const Waiter& waiter) noexcept;

void handle_census_packet(const transport::Packet& packet);

}  // namespace tool
}  // namespace tern
