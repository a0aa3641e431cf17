// Blocking barriers and short allreduces, with no coroutine, no heap and usually no request.
// They follow the same plan as allreduce.cpp, with the same messages, so each rank may take either way.
#include "coll/direct.hpp"

#include <bit>

#include "coll/algorithms.hpp"
#include "coll/device.hpp"
#include "coll/inspector.hpp"
#include "protocol/quick_receive.hpp"

namespace tern::coll {
namespace {

// These bound the memory on the stack.
constexpr Count longest_direct_value = 128;
constexpr int most_direct_operands = ShortMessages::most_sources;

// The rest of a round, after a send has not left at once or a message has not come soon.
[[gnu::noinline]] void finish_round(Call& call, Request* send, const std::byte* value, std::span<const int> targets,
                                    const ShortMessages& incoming) {
    const auto size = static_cast<Count>(incoming.size);
    Transfers transfers(call);
    if (send) transfers.adopt(*send);
    for (const int target : targets) transfers.send(Buffer::of_bytes(value, size), target);
    for (std::uint32_t rest = incoming.missing; rest != 0; rest &= rest - 1) {
        const int index = std::countr_zero(rest);
        transfers.receive(Buffer::of_bytes(incoming.places + index * size, size), incoming.sources[index]);
    }
    transfers.wait();
}

// Sends `value` to the round's targets, and puts the other operands' values in their places.
[[gnu::always_inline]] inline void exchange(Call& call, const Round& round, const std::byte* value, Count size,
                                            std::byte* places) {
    const Label label{Channel::collective, call.tag(), call.block_note().bits};
    std::span targets = round.targets;
    Request* send = nullptr;
    for (; !send && !targets.empty(); targets = targets.subspan(1))
        send = post_send(Buffer::of_bytes(value, size), targets[0], label, call.context());
    ShortMessages incoming{.context = call.context().id(label.channel),
                           .tag = label.tag,
                           .note = label.note,
                           .size = static_cast<std::size_t>(size),
                           .sources = round.operands.data(),
                           .places = places,
                           .missing = round.others};
    if (!send) try_quick_receives(call.context().shard(), incoming);
    if (send || incoming.missing != 0) [[unlikely]]
        finish_round(call, send, value, targets, incoming);
}

[[gnu::noinline]] void run_barrier_as_task(Call& call) {
    (call.context().is_inter() ? barrier_between : barrier_within)(call).run();
}

[[gnu::noinline]] void run_allreduce_as_task(Call& call, const void* in, const Buffer& out, Op& op) {
    const Ref<Datatype> type(out.type);  // another thread may free the handles meanwhile
    const Ref<Op> operation(op);
    (call.context().is_inter() ? allreduce_between : allreduce_within)(call, Buffer::of(in, out.count, *out.type), out,
                                                                       op)
        .run();
}

[[gnu::noinline]] bool try_allreduce_on_device(Call& call, const void* in, Buffer out, Op& op) {
    const Collective collective{.kind = Kind::allreduce,
                                .context = &call.context(),
                                .send = Buffer::of(in, out.count, *out.type),
                                .receive = out,
                                .in_place = in == out.address,
                                .op = &op};
    if (!reduces_on_device(collective)) return false;
    const Ref<Datatype> type(out.type);
    const Ref<Op> operation(op);
    reduce_through_host(collective, call, [](const Collective& c, Call& call) {
        return (c.context->is_inter() ? allreduce_between : allreduce_within)(call, c.send.first, c.receive.first,
                                                                              *c.op);
    }).run();
    return true;
}

}  // namespace

[[gnu::flatten]] void run_barrier(Context& context, Form form) {
    Call call(context, {.kind = Kind::barrier, .form = form});
    if (!call.direct_plan()) [[unlikely]]
        return run_barrier_as_task(call);
    const Plan& plan = *call.direct_plan();
    for (const Round& round : plan.rounds) exchange(call, round, nullptr, 0, nullptr);
}

[[gnu::flatten]] void run_allreduce(const void* in, const Buffer& out, Op& op, Context& context, Form form) {
    if (is_inspected(form)) inspect_allreduce(in, out, op, context);
    const Count size = out.bytes();
    if (size == 0 && !strict_order) [[unlikely]]
        return;
    Call call(context, {.kind = Kind::allreduce, .form = form, .op = code_of(op), .bytes = size});
    if (gpu::may_have_driver() && try_allreduce_on_device(call, in, out, op)) return;
    const Kernel kernel = op.kernel(*out.type);
    if (!kernel || size > longest_direct_value || !call.direct_plan()) [[unlikely]]
        return run_allreduce_as_task(call, in, out, op);

    const Plan& plan = *call.direct_plan();
    alignas(cache_line) std::byte places[most_direct_operands * longest_direct_value];
    const std::byte* value = displace(in, out.type->true_lower_bound());
    std::byte* const result = out.data();
    for (const Round& round : plan.rounds) {
        exchange(call, round, value, size, places);
        if (round.operands.empty()) continue;
        const auto value_of = [&](std::size_t i) { return round.others >> i & 1 ? places + i * size : value; };
        const std::size_t last = round.operands.size() - 1;
        const std::byte* right = value_of(last);
        for (std::size_t i = last; i-- > 1; right = places + last * size)
            kernel(value_of(i), right, places + last * size, out.count);
        last == 0 ? copy_bytes(result, right, size) : kernel(value_of(0), right, result, out.count);
        value = result;
    }
    if (value != result) copy_bytes(result, value, size);
}

}  // namespace tern::coll
