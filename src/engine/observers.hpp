// Where the layer of tools looks in on messages.
#pragma once

#include <cstdint>

#include "base/list.hpp"

namespace tern {

struct Arrival;
struct Message;
struct Request;

// Sees the transfers on all channels, under all shards and the rules of Observer. Observed transfers never take the
// fast paths.
class TransferObserver : public Link<TransferObserver> {
public:
    // Nothing has left yet, so the request may still be changed.
    virtual void sending(Request& /*send*/) {}
    virtual void receiving(Request& /*receive*/) {}
    virtual void matched(Request& /*receive*/, const Arrival& /*message*/) {}
    // The program will learn from this request of the transfers or the collective that its call has just begun.
    virtual void handing_over(Request& /*request*/) {}
    // The program learns that a request with extras is complete, or frees it.
    virtual void concluding(Request& /*request*/) {}
    virtual void arrived_unexpected(const Message& /*message*/) {}
    // Its context has ended.
    virtual void discarding(const Message& /*message*/) {}
    // The program asks to cancel a request of any kind. Only a transfer's cancellation is told of when it succeeds.
    virtual void cancelling(const Request& /*request*/, bool& /*is_refused*/) {}
    virtual void cancelled(const Request& /*transfer*/) {}

protected:
    ~TransferObserver() = default;
};

// The note of a buffered send on the user channel, where notes have no other use while nobody observes.
inline constexpr std::uint32_t buffered_note = 1;

}  // namespace tern
