// What an origin sends to a target whose memory or locks it cannot reach. A Client sends orders; the server obeys.
//
// An order is one active message, which the target carries out at once, so an origin's orders take effect in sequence.
// Long accumulates and datatypes are cut into several. Only the data of a long put or get travels apart.
#pragma once

#include "datatype/predefined.hpp"
#include "p2p/transfer.hpp"

namespace tern {

enum class OrderKind : std::uint8_t {
    describe,  // a piece of the serialised type that a later order will use
    put,
    long_put,  // the data follows under the order's ticket, and a flush's reply comes under it
    get,
    accumulate,
    get_accumulate,
    compare_and_swap,  // carries the new value, then the expected one
    bounds,            // the target's Bounds come under the order's ticket
    expose,            // the reply is the window's RemoteBuffer, with no key if it cannot be registered
    flush,             // the reply is empty, or a Fault
    acquire,           // the Answer comes under the order's ticket, from any rank
    release,           // replies as a flush does
};

// With one word of data it fits the cache line of a packet.
struct Order {
    OrderKind kind;
    std::uint8_t op;       // a PredefinedOp, or a LockType
    std::uint8_t element;  // the Predefined type of the target's data, unless its Shape names another
    bool has_shape : 1;
    bool flushes : 1;  // a put or accumulate that replies as a flush does
    bool alone : 1;    // as in Elements
    bool waits : 1;    // these two as in Applicant
    bool overtakes : 1;
    int ticket;
    Aint offset;  // in bytes from the window's base
    Count bytes;
};

// Follows an order whose bytes are not simply all of a run of elements.
struct Shape {
    static constexpr int no_type = -1;

    Count count;     // of the target's items
    Count position;  // of this order's bytes in their packed stream
    int type_slot;
    int type_is_new;  // the slot takes the type that has just been described
};

// Each origin has this many of its types cached at each target.
inline constexpr int type_slots = 16;

inline constexpr Count most_order_data = longest_piece - sizeof(Order) - sizeof(Shape);

// The first error that an origin's orders met since its last flush.
struct Fault {
    static Fault of(const Error& error) {
        Fault fault{error.error_class()};
        std::string_view(error.what()).copy(fault.message, sizeof fault.message - 1);
        return fault;
    }

    ErrorClass error_class = ErrorClass::success;
    char message[156];
};

// The other messages use the window's own context. Replies come in the sequence of their orders.
inline constexpr Label reply_label{Channel::service, 0};
inline constexpr Label post_label{Channel::service, 1};
inline constexpr Label complete_label{Channel::service, 2};
constexpr Label answer_label(int ticket) { return {Channel::window_answer, ticket}; }
constexpr Label long_data_label(int ticket) { return {Channel::window_data, ticket}; }

inline void send_and_forget(const Buffer& data, int destination, const Label& label, const Context& context) {
    Request* send = post_send_of_copy(data, destination, label, context);
    if (!send) return;
    continue_send_in_background(*send);
    send->detach();
}

inline Buffer no_data() { return Buffer::of_bytes(nullptr, 0); }

}  // namespace tern
