#include "rma/server.hpp"

#include <algorithm>
#include <unordered_map>

#include "datatype/serial.hpp"
#include "engine/engine.hpp"
#include "gpu/anywhere.hpp"
#include "launch/job.hpp"
#include "p2p/batch.hpp"
#include "rma/atomics.hpp"
#include "rma/window.hpp"

namespace tern {
namespace {

// Orders name a window by its context, which is the same in all ranks.
std::unordered_map<ContextId, Window*>& served_windows() {
    static auto& all = *new std::unordered_map<ContextId, Window*>;
    return all;
}

Task take_long_put(Ref<Window> window, int origin, int ticket, Buffer memory) {
    Batch batch(*window, long_data_label(ticket));
    std::optional<Fault> fault;
    batch.receive(memory, origin);
    try {
        co_await batch;
    } catch (const Error& error) {
        // The data of a refused order is cut to nothing.
        if (memory.count > 0 && !is_failure(error.error_class())) fault = Fault::of(error);
    }
    send_and_forget(fault ? Buffer::of_bytes(&*fault, sizeof *fault) : no_data(), origin, answer_label(ticket),
                    *window);
}

// One order, from its arrival to its reply.
class Errand {
public:
    Errand(Window& window, int origin, std::span<const std::byte> message)
        : window_(window), own_(window.own()), origin_(origin), data_(message), order_(take<Order>()) {
        if (order_.has_shape) shape_ = take<Shape>();
    }

    void run() {
        switch (order_.kind) {
            case OrderKind::describe:
                origin_state().description.insert(origin_state().description.end(), data_.begin(), data_.end());
                return;
            case OrderKind::put: return put();
            case OrderKind::long_put:
                return take_long_put(window_, origin_, order_.ticket, locate())
                    .detach({.in_background = true, .under_one_shard = true});
            case OrderKind::get:
                if (Request* send = post_send(locate(), origin_, reply_label, window_)) send->detach();
                return;
            case OrderKind::accumulate:
            case OrderKind::get_accumulate:
            case OrderKind::compare_and_swap: return update();
            case OrderKind::bounds: return answer(own_.bounds);
            case OrderKind::expose: return expose();
            case OrderKind::acquire: return acquire();
            case OrderKind::release: return release();
            case OrderKind::flush: return acknowledge();
        }
    }

private:
    static void require(bool condition) {
        if (!condition) fail(ErrorClass::intern, "a one-sided request from another process is malformed");
    }

    template <class Value>
    Value take() {
        Value value;
        require(data_.size() >= sizeof value);
        std::memcpy(&value, data_.data(), sizeof value);
        data_ = data_.subspan(sizeof value);
        return value;
    }

    OriginState& origin_state() { return window_.origins[origin_]; }

    template <class Value>
    void answer(const Value& value) {
        send_and_forget(Buffer::of_bytes(&value, sizeof value), origin_, answer_label(order_.ticket), window_);
    }

    Datatype& target_type() {
        Datatype* type = nullptr;
        if (shape_.type_slot == Shape::no_type) {
            type = Datatype::find(order_.element);
        } else if (shape_.type_slot >= 0 && shape_.type_slot < type_slots) {
            Ref<Datatype>& cached = origin_state().types[shape_.type_slot];
            if (shape_.type_is_new) cached = deserialise(std::exchange(origin_state().description, {}));
            type = cached.get();
        }
        require(type && type->size() > 0);
        return *type;
    }

    // The memory that the order names. If that is refused, the order goes on with none, so that the origin gets
    // the messages that it expects.
    Buffer locate() {
        try {
            Datatype& type = target_type();
            const Count count = order_.has_shape ? shape_.count : order_.bytes / type.size();
            require(type.usable_for(count) && order_.bytes >= 0 && shape_.position >= 0 &&
                    shape_.position <= count * type.size() - order_.bytes);
            window_.check_bounds(own_, {order_.offset, count, &type});
            return Buffer::of(displace(own_.base, order_.offset), count, type);
        } catch (const Error& error) {
            if (Fault& fault = origin_state().fault; fault.error_class == ErrorClass::success) fault = Fault::of(error);
            order_.bytes = 0;
            return no_data();
        }
    }

    void put() {
        require(std::ssize(data_) == order_.bytes && shape_.position == 0);
        const Buffer memory = locate();
        gpu::unpack_anywhere(memory, 0, data_.first(order_.bytes));
        if (order_.flushes) acknowledge();
    }

    void update() {
        alignas(cache_line) static std::byte previous[most_order_data];
        const bool swaps = order_.kind == OrderKind::compare_and_swap;
        const bool fetches = order_.kind != OrderKind::accumulate;
        const Op* op = swaps ? nullptr : Op::find(order_.op);
        require(order_.bytes <= most_order_data && (swaps || op));
        require(std::ssize(data_) == order_.bytes * (swaps ? 2 : op->which() == PredefinedOp::no_op ? 0 : 1));

        const Buffer memory = locate();
        const Elements elements{memory, shape_.position, order_.bytes, own_.locks.control().updates, order_.alone};
        if (order_.bytes > 0 && swaps) {
            check_comparable(*memory.type);
            require(order_.bytes == memory.type->size());
            swap_if_equal(elements, data_.data(), data_.data() + order_.bytes, previous, false);
        } else if (order_.bytes > 0) {
            op->check_accumulate(*memory.type);
            update_atomically(elements, *op, data_.data(), fetches ? previous : nullptr);
        }
        if (fetches) send_and_forget(Buffer::of_bytes(previous, order_.bytes), origin_, reply_label, window_);
        if (order_.flushes) acknowledge();
    }

    void expose() {
        std::optional<transport::Registration>& registration = window_.registration;
        if (!registration && own_.base && own_.bounds.size > 0 && !gpu::on_device(own_.base))
            registration = window_.shard().transport.register_memory(std::span(own_.base, own_.bounds.size),
                                                                     transport::RemoteAccess::read_and_write);
        const transport::RemoteBuffer memory = registration ? registration->remote : transport::RemoteBuffer{};
        send_and_forget(Buffer::of_bytes(&memory, sizeof memory), origin_, reply_label, window_);
    }

    Claim claim() const {
        require(order_.offset >= 0 && order_.bytes > 0 && order_.bytes <= Claim::everything - order_.offset);
        return {order_.offset, order_.offset + order_.bytes, LockType{order_.op}};
    }

    void acquire() {
        const Answer result = own_.locks.acquire(claim(), {origin_, order_.ticket, order_.waits, order_.overtakes});
        if (result != Answer::queued) answer(result);
    }

    void release() {
        for (const Applicant& waiter : own_.locks.release(claim()))
            if (Request* send = announce_grant(window_, waiter)) send->detach();
        acknowledge();
    }

    void acknowledge() {
        const auto known = window_.origins.find(origin_);
        OriginState* state = known == window_.origins.end() ? nullptr : &known->second;
        const bool faulty = state && state->fault.error_class != ErrorClass::success;
        send_and_forget(faulty ? Buffer::of_bytes(&state->fault, sizeof(Fault)) : no_data(), origin_, reply_label,
                        window_);
        if (faulty) state->fault = {};
    }

    Window& window_;
    Target& own_;
    int origin_;
    std::span<const std::byte> data_;
    Order order_;
    Shape shape_{.type_slot = Shape::no_type};
};

void handle_order(Shard& /*first*/, const transport::Packet& packet) try {
    const auto served = served_windows().find(packet.header.first);
    Window* window = served == served_windows().end() ? nullptr : served->second;
    if (window && !window->has_failed() && packet.header.second < static_cast<std::uint64_t>(window->size()))
        Errand(*window, static_cast<int>(packet.header.second), packet.payload).run();
} catch (const std::exception& error) {  // its origin would wait for ever, unless the window has failed
    if (const auto* own = dynamic_cast<const Error*>(&error); own && is_failure(own->error_class())) return;
    launch::abort_job(1, fmt::format("tern: rank {}: serving a window: {}", launch::job().rank, error.what()));
}

}  // namespace

void start_serving(Window& window) {
    engine.background.require_thread();
    engine.set_handler(PacketKind::window_access, handle_order);
    served_windows().emplace(window.id(), &window);
    window.serves = true;
    engine.background.add_work();
}

void stop_serving(Window& window) {
    if (!std::exchange(window.serves, false)) return;
    served_windows().erase(window.id());
    engine.background.remove_work();
    if (const auto registration = std::exchange(window.registration, {}))
        window.shard().transport.deregister(registration->id);
}

Request* announce_grant(const Window& window, const Applicant& waiter) {
    static constexpr Answer granted = Answer::granted;
    return post_send(Buffer::of_bytes(&granted, sizeof granted), waiter.rank, answer_label(waiter.ticket), window);
}

}  // namespace tern
