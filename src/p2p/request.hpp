// A pending operation. Sends and receives are plain requests; anything else adds an Operation.
// Requests come from a slab and keep their slots, which name them in handles and in packets.
#pragma once

#include <memory>
#include <span>

#include "base/error_target.hpp"
#include "base/list.hpp"
#include "datatype/buffer.hpp"
#include "p2p/engine.hpp"
#include "p2p/envelope.hpp"
#include "transport/packet.hpp"

namespace tern {

struct IndexEntry;
struct Peer;
struct Request;

// Takes a message's bytes where they arrive, in place of the receive buffer, whose size still bounds them.
// Pieces come in order and start at multiples of 64 bytes. A sink must not call MPI or let go of the lock.
class Sink {
public:
    virtual void consume(Count offset, std::span<const std::byte> piece) = 0;

protected:
    ~Sink() = default;
};

// Is told when a request completes, and then owns it. It may be called while a packet is being handled,
// so it must neither wait nor let go of the lock.
class Observer {
public:
    virtual void completed(Request& request) = 0;

protected:
    ~Observer() = default;
};

// What a request does, or owns, beyond one transfer.
class Operation {
public:
    virtual ~Operation() = default;

    // MPI_Start on a persistent request. Arrange for request.complete() to be called.
    virtual void start(Request& /*request*/) {}
    virtual void cancel(Request& /*request*/) {}

    // The program asks for the status of the completed request. May call the program, and may throw.
    virtual void report(Request& /*request*/) {}

    // The program is done with the request, which may still be active. May call the program, and may throw.
    virtual void dismiss(Request& /*request*/) {}
};

enum class Phase : std::uint8_t {
    vacant,
    complete,
    inactive,  // persistent, and not started
    // The phases from here on are active.
    running,  // by its Operation or Task
    // A send:
    queued,     // its envelope waits in the peer's backlog
    offered,    // waits to be accepted
    streaming,  // its data is on the way
    // A receive:
    posted,
    accepting,  // matched; the answer waits in the peer's backlog
    filling,    // its data is on the way
    // Either:
    in_bulk,  // the network, or the receiver, is moving its data and holds its buffer
    // No operation, but a control packet in a backlog:
    control,
};

struct InBatch;

// The plain link is for whichever queue the phase says that the request is in.
struct Request : Link<>, Link<InBatch> {
    // Operations that finish as they start all return the same few requests.
    static constexpr Slot sent_slot = 1;
    static constexpr Slot proc_null_slot = 2;
    static constexpr Slot predefined_slots = 3;
    static Request& sent() {
        if (predefined_[sent_slot].slot_ != sent_slot) __builtin_unreachable();  // which makes its handle a constant
        return predefined_[sent_slot];
    }
    static Request& from_proc_null() { return predefined_[proc_null_slot]; }
    static void create_predefined();

    // Null if no request has the slot.
    static Request* find(Slot slot) {
        auto* request = static_cast<Request*>(slots_.find(slot));
        return likely(request) && likely(request->phase != Phase::vacant) ? request : nullptr;
    }

    static Slot slot_count() { return slots_.size(); }
    template <class Visit>
    static void for_each(Visit visit) {
        for (Slot slot = predefined_slots; slot < slot_count(); ++slot)
            if (Request* request = find(slot)) visit(*request);
    }

    static Request& create(Phase phase) {
        if (!vacant_) [[unlikely]]
            extend_slab();
        Request& request = *vacant_;
        vacant_ = List<Request>::after(request);
        request.phase = phase;
        if (request.type || request.target) __builtin_unreachable();  // so setting them need release nothing
        return request;
    }

    // For an Operation or Task: it has the empty status, and keeps alive the object that takes its errors.
    static Request& create_for(ErrorTarget& target, Phase phase);

    // Returns the request to the slab. It must not be active or predefined.
    void destroy() {
        if (has_extras) [[unlikely]]
            drop_extras();
        observer = nullptr;
        destroy_without_extras();
    }

    // For a request that is known to have neither extras nor an observer.
    void destroy_without_extras() {
        type = nullptr;
        target = nullptr;
        phase = Phase::vacant;
        Link<>::next = std::exchange(vacant_, this);
    }

    Slot slot() const { return slot_; }
    bool predefined() const { return slot_ < predefined_slots; }
    bool active() const { return phase >= Phase::running; }

    void complete() {
        phase = Phase::complete;
        if (observer) [[unlikely]]
            observer->completed(*this);
        signal_waiters();
    }
    void set_error(Error cause);
    // Throws an error for the handler of the request's target.
    [[noreturn]] void raise(const Error& cause) const;
    void set_operation(std::unique_ptr<Operation> owned) {
        operation = std::move(owned);
        has_extras = true;
    }
    void set_follower(std::unique_ptr<Operation> owned) {
        follower = std::move(owned);
        has_extras = true;
    }
    void set_sink(Sink* consumer) {
        sink = consumer;
        has_extras = true;
    }
    void set_buffer(const Buffer& data) {
        address = data.address;
        count = data.count;
        type = data.type;
    }
    Buffer buffer() const { return {address, count, type.get()}; }

    // Lets an active request destroy itself when it completes.
    void detach();

    Phase phase = Phase::vacant;
    bool has_extras = false;  // an operation, an error or a sink; they are rare, so one test covers them
    bool persistent = false;
    bool synchronous = false;
    std::uint8_t packet_kind = 0;  // of a control packet
    std::uint32_t note = 0;        // a send's own, or that of the message received
    Envelope envelope{};
    std::byte* address = nullptr;
    Count count = 0;
    Ref<Datatype> type;
    Status status;
    Count length = 0;  // of the whole message, though the buffer may hold less
    Ref<ErrorTarget> target;
    Observer* observer = nullptr;
    IndexEntry* entries = nullptr;  // while it is posted

    // For messages that take more than one packet.
    Peer* peer = nullptr;
    Count moved = 0;
    Slot partner = 0;                // the request at the other end
    transport::BulkTicket ticket{};  // of a receive that is accepting

    Sink* sink = nullptr;
    std::unique_ptr<Operation> operation;
    std::unique_ptr<Operation> follower;  // hears only of starts and reports: Fortran's copy of an array section
    std::unique_ptr<Error> error;

private:
    static void extend_slab();
    void drop_extras();

    static constinit inline SlotTable slots_;
    static constinit inline Request* predefined_ = nullptr;
    static constinit inline Request* vacant_ = nullptr;
    Slot slot_ = 0;
};

}  // namespace tern
