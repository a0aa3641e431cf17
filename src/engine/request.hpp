// A pending operation. Sends and receives are plain requests; anything else adds an Operation.
// Requests come from slabs, and keep for good their pool and their slots, which name them in handles and in packets.
#pragma once

#include <memory>
#include <span>

#include "base/error_target.hpp"
#include "base/list.hpp"
#include "base/lock.hpp"
#include "base/system.hpp"
#include "datatype/buffer.hpp"
#include "engine/envelope.hpp"
#include "transport/packet.hpp"

namespace tern {

struct IndexEntry;
struct Peer;
struct Request;
class RequestPool;

void signal_other_threads(int shard);

// Call after any change that another thread's wait_until() may be waiting for, with the shard that guards it.
inline void signal_waiters(int shard = all_shards) {
    if (core_lock.has_company()) signal_other_threads(shard);
}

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
    // Its `is_interrupted` has changed.
    virtual void interrupted(Request& /*request*/) {}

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
    announced,  // it is ready to send, and waits for an answer
    streaming,  // its data is on the way
    exposed,    // the receiver is getting its data
    // A receive:
    posted,
    filling,    // its data is on the way
    getting,    // it reads the sender's buffer
    answering,  // it has all data; its word of that waits in the peer's backlog
    // Either:
    in_bulk,  // the network is moving its data, and holds its buffer
    // No operation, but one packet in a backlog:
    control,
};

// What came of trying to move a request in a backlog or a stream. One that has finished has its next phase; one
// that has been handed on may be anywhere, or gone.
enum class Step { blocked, advanced, finished, handed_on };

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

    // Null if no request has the slot. Under another shard than the request's, only its pool may be looked at.
    static Request* find(Slot slot) {
        Request* request = in_slot(slot);
        return likely(request) && likely(request->phase != Phase::vacant) ? request : nullptr;
    }
    static Request* in_slot(Slot slot) {
        return likely(slot < slot_count()) ? slots_.load(std::memory_order_acquire)[slot] : nullptr;
    }

    static Slot slot_count() { return slot_count_.load(std::memory_order_acquire); }  // pairs with add_slab()
    template <class Visit>
    static void for_each(Visit visit) {
        for (Slot slot = predefined_slots; slot < slot_count(); ++slot)
            if (Request* request = find(slot)) visit(*request);
    }

    // Grows whenever a death or a revocation fails or interrupts a request.
    static Count failures_so_far() { return failures_.load(std::memory_order_relaxed); }

    // These are for operations that belong to no shard. The second is as in RequestPool.
    static Request& create(Phase phase);
    static Request& create_for(ErrorTarget& target, Phase phase);

    // Returns the request to the slab. It must not be active or predefined.
    void destroy() {
        if (has_extras) [[unlikely]]
            drop_extras();
        observer = nullptr;
        destroy_without_extras();
    }

    // For a request that is known to have neither extras nor an observer.
    void destroy_without_extras();

    RequestPool& pool() const { return *pool_; }
    Slot slot() const { return slot_; }
    bool predefined() const { return slot_ < predefined_slots; }
    bool active() const { return phase >= Phase::running; }

    // Whether a wait for it ends.
    bool is_due() const { return !active() || unlikely(is_interrupted); }

    void complete();
    void fail_with(Error cause);
    void set_interrupted(bool now);
    // For a call that returns before the request completes. Does nothing if it has.
    void continue_in_background();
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
    void set_device(std::unique_ptr<Operation> owned) {
        device = std::move(owned);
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
    bool in_background = false;
    bool is_interrupted = false;  // a posted receive from any source, while a loss is not acknowledged
    std::uint32_t note = 0;       // a send's own, or that of the message received
    Envelope envelope{};
    std::byte* address = nullptr;
    Count count = 0;
    Ref<Datatype> type;
    Status status;
    Count length = 0;  // of the whole message, though the buffer may hold less
    Ref<ErrorTarget> target;
    Observer* observer = nullptr;
    IndexEntry* entries = nullptr;  // while it is posted

    // For what takes more than one try or one packet.
    Peer* peer = nullptr;
    Step (*step)(Request&) = nullptr;
    Count moved = 0;

    // See protocol/rendezvous.hpp.
    struct Rendezvous {
        Slot send;                               // among the sender's sends_in_rendezvous
        Slot receive;                            // the request's own, at the receiver
        std::uint32_t serial;                    // of the exposure, while this side may close it or relies on it
        transport::RegistrationId registration;  // of a send's buffer, while the network may read it
        Count moved_then;                        // a receive's, at the time below
        Nanoseconds last_seen;                   // moving
    } rendezvous{};

    Sink* sink = nullptr;
    std::unique_ptr<Operation> operation;
    std::unique_ptr<Operation> follower;  // hears only of starts and reports: Fortran's copy of an array section
    std::unique_ptr<Operation> device;    // for a buffer on a GPU: see protocol/device_transfer.hpp
    std::unique_ptr<Error> error;

private:
    friend RequestPool;

    static Request* add_slab(int count, RequestPool& pool);
    void drop_extras();
    void tell_of_completion();

    // The table grows under any shard, so others may still be reading its old copies, which are kept.
    static constinit inline std::atomic<Request**> slots_ = nullptr;
    static constinit inline std::atomic<Slot> slot_count_ = 0;
    static constinit inline Request* predefined_ = nullptr;
    static constinit inline std::atomic<Count> failures_ = 0;
    RequestPool* pool_ = nullptr;
    Slot slot_ = 0;
};

// The vacant requests of one shard, whose lock guards them and those in use.
class RequestPool {
public:
    constexpr explicit RequestPool(int shard) : index_(shard) {}

    int index() const { return index_; }  // of the shard

    Request& create_request(Phase phase) {
        assert(core_lock.holds(std::max(index_, 0)));
        if (!vacant_) [[unlikely]]
            extend();
        Request& request = *vacant_;
        vacant_ = List<Request>::after(request);
        request.phase = phase;
        if (request.type || request.target) __builtin_unreachable();  // so setting them need release nothing
        return request;
    }

    // For an Operation or Task: it has the empty status, and keeps alive the object that takes its errors.
    Request& create_request_for(ErrorTarget& target, Phase phase);

private:
    friend Request;

    void extend();

    Request* vacant_ = nullptr;
    int index_;
};

inline void Request::destroy_without_extras() {
    assert(core_lock.holds(std::max(pool_->index(), 0)) && !active() && !predefined() && !in_background);
    type = nullptr;
    target = nullptr;
    phase = Phase::vacant;
    Link<>::next = std::exchange(pool_->vacant_, this);
}

// For a transfer in bulk. It fails if its peer has died.
transport::Callback completion_of(Request& transfer);

inline void Request::complete() {
    phase = Phase::complete;
    if (unlikely(observer) || unlikely(in_background) || core_lock.has_company()) tell_of_completion();
}

}  // namespace tern
