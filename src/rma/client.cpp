#include "rma/client.hpp"

#include <algorithm>

#include "datatype/serial.hpp"
#include "engine/outbox.hpp"
#include "gpu/anywhere.hpp"
#include "rma/kernel_access.hpp"

namespace tern {
namespace {

// Bounds the copies of orders that wait for room to 2 MiB for each target.
constexpr int most_transfers = 128;

// The kernel takes about a microsecond for an access and a tenth of that for each block. An order to a target that is
// inside MPI is quicker, and one to a target that is away costs as much as this many short accesses.
constexpr Count shortest_block_for_kernel = 2_KiB;
constexpr int most_short_kernel_accesses = 16;

alignas(cache_line) constinit std::byte order_in_making[longest_piece];

// Takes a reply to a place in the packed stream of a result buffer.
class ResultPiece final : public Operation, public Sink {
public:
    ResultPiece(const Buffer& result, Count position) : result_(result), type_(result.type), position_(position) {}
    void consume(Count offset, std::span<const std::byte> piece) override {
        gpu::unpack_anywhere(result_, position_ + offset, piece);
    }

private:
    Buffer result_;
    Ref<Datatype> type_;
    Count position_;
};

bool is_marker(const Request& request) { return request.phase == Phase::running; }

// Puts and gets need no type to move a run of bytes.
Extent simplified(const Extent& target) {
    if (!target.type->contiguous_for(target.count)) return target;
    return {target.offset + target.type->true_lower_bound(), target.count * target.type->size(),
            &predefined(Predefined::byte)};
}

}  // namespace

template <class Fill>
void Client::send(const Order& order, const Shape& shape, Count size, Fill fill) {
    std::byte* const message = order_in_making;
    const Count head = sizeof order + (order.has_shape ? sizeof shape : 0);
    std::memcpy(message, &order, sizeof order);
    if (order.has_shape) std::memcpy(message + sizeof order, &shape, sizeof shape);
    fill(std::span(message + head, size));

    const transport::Header header = make_header(PacketKind::window_access, window_.id(), window_.rank());
    track(send_packet(window_.shard().peer(window_.group()[rank_]), header, std::span(message, head + size)));
    unconfirmed_ = true;
    last_used_adapter_ = false;
    if (order.flushes) expect_acknowledgement();
}

// Many programs flush each put or accumulate. Once one has done so, the flush travels with the update.
bool Client::foresee_flush() {
    updates_ = std::min(updates_ + 1, 2);
    return flushes_each_update_ && updates_ == 1;
}

void Client::send(const Order& order, const Shape& shape) {
    send(order, shape, 0, [](auto) {});
}

int Client::slot_of(Datatype& type, bool& is_new) {
    const auto* known = std::ranges::find(cached_types_, &type, &Ref<Datatype>::get);
    is_new = known == std::end(cached_types_);
    if (!is_new) return known - cached_types_;

    const std::vector<std::byte> description = serialise(type);
    for (Count at = 0; at < std::ssize(description); at += most_order_data) {
        send({OrderKind::describe}, {}, std::min(most_order_data, std::ssize(description) - at),
             [&](std::span<std::byte> to) { std::memcpy(to.data(), &description[at], to.size()); });
    }
    cached_types_[next_type_slot_] = type;
    return std::exchange(next_type_slot_, (next_type_slot_ + 1) % type_slots);
}

Shape Client::address(Order& order, const Extent& target, Count position) {
    Datatype& type = *target.type;
    order.offset = target.offset;
    if (type.plain_element() == Predefined::null) {
        bool is_new = false;
        const int slot = slot_of(type, is_new);
        order.has_shape = true;
        return {target.count, position, slot, is_new};
    }
    const Count all_bytes = target.count * type.size();
    order.offset += type.true_lower_bound();
    order.element = static_cast<std::uint8_t>(type.plain_element());
    order.has_shape = order.bytes != all_bytes;
    return {order.has_shape ? all_bytes / predefined(type.plain_element()).size() : 0, position, Shape::no_type};
}

// Not while orders are under way, so that an origin's accesses still take effect in sequence.
bool Client::try_without_order(OneSided direction, const Buffer& origin, const Extent& target, Count bytes) {
    if (gpu::on_device(origin)) return false;
    if (!on_this_machine_) return try_through_adapter(direction, origin, target, bytes);
    if (unconfirmed_ || !idle()) return false;
    const transport::Route& route = window_.shard().peer(window_.group()[rank_]).route;
    if (route.remote) return false;
    const bool is_passive = window_.epoch() == Epoch::locks || window_.epoch() == Epoch::lock_all;
    const bool is_away = is_passive && route.local.doorbell->is_armed();
    if (bytes <= most_order_data && !is_away) return false;
    const Extent plain = simplified(target);
    const Count block = plain.type->contiguous_for(plain.count)
                            ? bytes
                            : Buffer::of(nullptr, plain.count, *plain.type).first_block_size();
    const bool is_long = bytes > most_order_data && block >= shortest_block_for_kernel;
    if (!is_long && (!is_away || bytes / block > 8 * most_short_kernel_accesses ||
                     ++short_kernel_accesses_ > most_short_kernel_accesses))
        return false;
    return try_access_through_kernel(window_, rank_, direction, origin, plain, bytes);
}

// A dynamic window's regions can go without a word to the origin, so it gives out no keys.
bool Client::try_through_adapter(OneSided direction, const Buffer& origin, const Extent& target, Count bytes) {
    Shard& shard = window_.shard();
    if (!shard.transport.has_rdma() || window_.flavor == Flavor::dynamic || !origin.contiguous() ||
        !target.type->contiguous_for(target.count))
        return false;
    wait_for_room();
    if (!memory_) {
        send({OrderKind::expose});
        expect_reply(post_receive(Buffer::of_bytes(&memory_.emplace(), sizeof *memory_), rank_, reply_label, window_));
    }
    if (!*memory_ || unconfirmed_ || !(idle() || last_used_adapter_)) return false;

    Request& access = shard.create_request(Phase::in_bulk);
    access.peer = &shard.peer(window_.group()[rank_]);
    access.envelope = {};
    access.rendezvous = {};
    if (!shard.transport.try_access(access.peer->route, direction, std::span(origin.data(), bytes),
                                    memory_->at(simplified(target).offset), completion_of(access))) {
        access.phase = Phase::complete;
        access.destroy();
        return false;
    }
    last_used_adapter_ = true;
    if (direction == OneSided::get || bytes > Count{transport::longest_copied_access}) return adopt(access), true;
    access.observer = &landing_;
    landing_.puts.push_back(access);
    ++landing_.count;
    return true;
}

void Client::LandingPuts::completed(Request& put) {
    puts.remove(put);
    put.destroy();
    --count;
}

void Client::include_landing_puts() {
    while (Request* put = landing_.puts.pop_front()) adopt(*put);
    landing_.count = 0;
}

void Client::put(const Buffer& origin, const Extent& target) {
    if (try_without_order(OneSided::put, origin, target, origin.bytes())) return;
    wait_for_room();
    const bool is_long = origin.bytes() > most_order_data;
    Order order{.kind = is_long ? OrderKind::long_put : OrderKind::put,
                .flushes = !is_long && foresee_flush(),
                .bytes = origin.bytes()};
    const Shape shape = address(order, simplified(target), 0);
    if (!is_long)
        return send(order, shape, order.bytes, [&](std::span<std::byte> to) { gpu::pack_anywhere(origin, 0, to); });

    order.ticket = window_.new_ticket();
    track(&post_receive(Buffer::of_bytes(&fault_, sizeof fault_), rank_, answer_label(order.ticket), window_));
    send(order, shape);
    track(post_send(origin, rank_, long_data_label(order.ticket), window_));
}

void Client::get(const Buffer& origin, const Extent& target) {
    if (try_without_order(OneSided::get, origin, target, target.count * target.type->size())) return;
    wait_for_room();
    Order order{.kind = OrderKind::get, .bytes = target.count * target.type->size()};
    const Shape shape = address(order, simplified(target), 0);
    send(order, shape);
    expect_reply(post_receive(origin, rank_, reply_label, window_));
}

void Client::accumulate(const Buffer* operand, const Buffer* result, const Extent& target, Count bytes, const Op& op,
                        bool alone) {
    const Count element_size = predefined(target.type->element()).size();
    const Count most = bytes <= most_order_data ? bytes : most_order_data / element_size * element_size;
    for (Count position = 0; position < bytes; position += most) {
        wait_for_room();
        Order order{.kind = result ? OrderKind::get_accumulate : OrderKind::accumulate,
                    .op = static_cast<std::uint8_t>(op.which()),
                    .flushes = !result && foresee_flush(),
                    .alone = alone,
                    .bytes = std::min(most, bytes - position)};
        const Shape shape = address(order, target, position);
        send(order, shape, operand ? order.bytes : 0, [&](std::span<std::byte> to) {
            if (operand) gpu::pack_anywhere(*operand, position, to);
        });
        if (result && order.bytes == bytes) {
            expect_reply(post_receive(*result, rank_, reply_label, window_));
        } else if (result) {
            auto piece = std::make_unique<ResultPiece>(*result, position);
            Request& receive =
                post_receive(Buffer::of_bytes(nullptr, order.bytes), rank_, reply_label, window_, piece.get());
            receive.set_operation(std::move(piece));
            expect_reply(receive);
        }
    }
}

void Client::compare_and_swap(const std::byte* desired, const std::byte* expected, std::byte* result,
                              const Extent& target) {
    wait_for_room();
    Order order{.kind = OrderKind::compare_and_swap, .bytes = target.type->size()};
    const Shape shape = address(order, target, 0);
    send(order, shape, 2 * order.bytes, [&](std::span<std::byte> to) {
        gpu::pack_anywhere(Buffer::of_bytes(desired, order.bytes), 0, to.first(order.bytes));
        gpu::pack_anywhere(Buffer::of_bytes(expected, order.bytes), 0, to.last(order.bytes));
    });
    expect_reply(post_receive(Buffer::of_bytes(result, order.bytes), rank_, reply_label, window_));
}

void Client::ask(const Order& order) {
    const bool was_unconfirmed = unconfirmed_;
    send(order);
    unconfirmed_ = was_unconfirmed;
}

Bounds Client::fetch_bounds() {
    Bounds bounds;
    const int ticket = window_.new_ticket();
    ask({.kind = OrderKind::bounds, .ticket = ticket});
    const WindowWait waiting(window_, rank_);
    receive_now(Buffer::of_bytes(&bounds, sizeof bounds), rank_, answer_label(ticket), window_);
    return bounds;
}

void Client::ask_for_lock(const Claim& claim, const Applicant& applicant) {
    ask({.kind = OrderKind::acquire,
         .op = static_cast<std::uint8_t>(claim.type),
         .waits = applicant.waits,
         .overtakes = applicant.overtakes,
         .ticket = applicant.ticket,
         .offset = claim.begin,
         .bytes = claim.end - claim.begin});
}

void Client::release_lock(const Claim& claim) {
    send({.kind = OrderKind::release,
          .op = static_cast<std::uint8_t>(claim.type),
          .offset = claim.begin,
          .bytes = claim.end - claim.begin});
    expect_acknowledgement();
}

void Client::start_flush() {
    include_landing_puts();
    short_kernel_accesses_ = 0;
    if (updates_ > 0) flushes_each_update_ = std::exchange(updates_, 0) == 1;
    if (!unconfirmed_) return;
    send({OrderKind::flush});
    expect_acknowledgement();
}

void Client::expect_acknowledgement() {
    track(&post_receive(Buffer::of_bytes(&fault_, sizeof fault_), rank_, reply_label, window_));
    unconfirmed_ = false;
}

// A reply confirms all earlier orders. But only a flush brings back the errors that a dynamic window can have.
void Client::expect_reply(Request& receive) {
    track(&receive);
    unconfirmed_ = window_.flavor == Flavor::dynamic;
}

void Client::take_fault(Fault& first) {
    if (fault_.error_class == ErrorClass::success) return;
    if (first.error_class == ErrorClass::success) first = fault_;
    fault_.error_class = ErrorClass::success;
}

void Client::track(Request* request) {
    if (!request) return;
    if (!request->active()) return finish_with(*request);
    const bool receives = request->phase >= Phase::posted && request->phase <= Phase::answering;
    receives ? continue_receive_in_background(*request) : continue_send_in_background(*request);
    adopt(*request);
}

void Client::adopt(Request& request) {
    request.observer = this;
    pending_.push_back(request);
    ++transfers_;
}

void Client::finish_with(Request& transfer) {
    if (transfer.error && !is_failure(transfer.error->error_class()) && fault_.error_class == ErrorClass::success)
        fault_ = Fault::of(*transfer.error);
    transfer.destroy();
}

void Client::completed(Request& request) {
    pending_.remove(request);
    if (request.error && is_failure(request.error->error_class())) window_.give_up(*request.error);
    finish_with(request);
    --transfers_;
    while (!pending_.empty() && is_marker(*pending_.first())) {
        Request& marker = *pending_.pop_front();
        window_.has_failed() ? marker.fail_with(window_.failure()) : marker.complete();
    }
}

Request& Client::marker() {
    if (idle()) return Request::sent();
    Request& marker = Request::create_for(window_, Phase::running);
    pending_.push_back(marker);
    return marker;
}

void Client::wait() {
    drain();
    window_.require_intact();
}

void Client::drain() {
    if (idle()) return;
    const WindowWait waiting(window_, rank_);
    Request& last = marker();
    wait_for(last);
    last.destroy();
}

void Client::wait_for_room() {
    if (transfers_ + landing_.count < most_transfers) return;
    const WindowWait waiting(window_, rank_);
    wait_until([this] { return transfers_ + landing_.count <= most_transfers / 2; });
    window_.require_intact();
}

}  // namespace tern
