// An origin's way to a target that it cannot map. It has the kernel or the adapter move what they can, sends orders
// for the rest, and knows what is not complete.
#pragma once

#include "datatype/op.hpp"
#include "rma/directory.hpp"
#include "rma/lock_table.hpp"
#include "rma/order.hpp"

namespace tern {

class Window;
using transport::OneSided;

// The target's side of an access.
struct Extent {
    Aint offset;  // in bytes from the window's base
    Count count;
    Datatype* type;
};

class Client final : private Observer {
public:
    Client(Window& window, int rank, bool on_this_machine)
        : window_(window), rank_(rank), on_this_machine_(on_this_machine) {}

    // These may wait while many orders are outstanding.
    void put(const Buffer& origin, const Extent& target);
    void get(const Buffer& origin, const Extent& target);
    // Either buffer may be null.
    void accumulate(const Buffer* operand, const Buffer* result, const Extent& target, Count bytes, const Op& op,
                    bool alone);
    void compare_and_swap(const std::byte* desired, const std::byte* expected, std::byte* result, const Extent& target);

    // Waits for the answer.
    Bounds fetch_bounds();

    void ask_for_lock(const Claim& claim, const Applicant& applicant);
    // Call it when idle; the release is complete when the client is idle again.
    void release_lock(const Claim& claim);

    // After this, whatever is complete at the origin is complete at the target.
    void start_flush();
    // The part of that which an order that follows, such as a release, does not bring about.
    void include_landing_puts();

    // Whether everything is complete at the origin.
    bool idle() const { return pending_.empty(); }
    // Completes when everything so far is complete at the origin.
    Request& marker();
    // Both wait for a marker. The first then throws if the window has failed.
    void wait();
    void drain();

    // Moves an error that the target has reported to `first`, unless that holds one.
    void take_fault(Fault& first);

private:
    // Short puts that the adapter has copied. They are complete at the origin, but not yet at the target.
    struct LandingPuts final : Observer {
        void completed(Request& put) override;

        List<Request, InBatch> puts;
        int count = 0;
    };

    void completed(Request& request) override;
    bool try_without_order(OneSided direction, const Buffer& origin, const Extent& target, Count bytes);
    bool try_through_adapter(OneSided direction, const Buffer& origin, const Extent& target, Count bytes);
    void adopt(Request& request);
    void track(Request* request);
    void finish_with(Request& transfer);
    void wait_for_room();
    void expect_reply(Request& receive);
    void expect_acknowledgement();
    bool foresee_flush();
    int slot_of(Datatype& type, bool& is_new);

    // Sends an order that carries `size` bytes, which `fill(where)` writes.
    template <class Fill>
    void send(const Order& order, const Shape& shape, Count size, Fill fill);
    void send(const Order& order, const Shape& shape = {});
    // For an order that changes no memory, and so needs no flush.
    void ask(const Order& order);
    // Completes an order with what it must say of the target's data.
    Shape address(Order& order, const Extent& target, Count position);

    Window& window_;
    int rank_;
    bool on_this_machine_;
    List<Request, InBatch> pending_;  // transfers, and markers that wait for those before them
    int transfers_ = 0;
    LandingPuts landing_;
    std::optional<transport::RemoteBuffer> memory_;  // from when it is asked for; it has a key once that has come
    bool last_used_adapter_ = false;
    bool unconfirmed_ = false;       // orders have left that no reply will confirm
    int updates_ = 0;                // since the last flush, up to 2
    int short_kernel_accesses_ = 0;  // since the last flush
    bool flushes_each_update_ = false;
    int next_type_slot_ = 0;
    Ref<Datatype> cached_types_[type_slots];
    Fault fault_;
};

}  // namespace tern
