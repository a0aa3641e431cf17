// Runs a collective in one of its forms: picks the algorithm, and keeps what it uses alive.
#include "coll/collective.hpp"

#include <algorithm>

#include "coll/algorithms.hpp"
#include "coll/device.hpp"
#include "coll/inspector.hpp"

namespace tern::coll {
namespace {

Count agreed_bytes(const Collective& c) {
    if (c.root == proc_null) return Signature::unspecified;
    const bool inter = c.context->is_inter();
    switch (c.kind) {
        case Kind::bcast: return c.receive.first.bytes();
        case Kind::gather: return (c.is_root() ? c.receive : c.send).first.bytes();
        case Kind::scatter: return (c.is_root() ? c.send : c.receive).first.bytes();
        case Kind::allgather:
        case Kind::alltoall:
        case Kind::reduce_scatter_block: return inter ? Signature::unspecified : c.receive.first.bytes();
        default: return c.op ? c.send.first.bytes() : Signature::unspecified;
    }
}

Signature signature_of(const Collective& c, Form form) {
    return {.kind = c.kind,
            .form = form,
            .op = c.op ? code_of(*c.op) : std::uint8_t{0},
            .accepts_shorter = c.accepts_shorter,
            .root = c.context->is_inter() ? Signature::unspecified : c.root,
            .bytes = agreed_bytes(c)};
}

// Whether the call is over before it has drawn a number. If that has to be the same on all ranks, they all know it.
bool is_empty(const Collective& c, const Signature& signature) {
    if (signature.bytes > 0 || strict_order || c.kind == Kind::barrier) return false;
    const bool inter = c.context->is_inter();
    if (inter && c.kind == Kind::reduce) return signature.bytes == 0 && !is_numbered(signature, *c.context);
    if (c.op) return c.send.first.bytes() == 0;
    if (inter) return false;
    if (c.kind == Kind::allgatherv)
        return c.send.first.bytes() == 0 &&
               (c.receive.first.type->size() == 0 || std::ranges::count(c.receive.counts, 0) == c.context->size());
    if (signature.bytes != 0) return false;
    // A rank that gives itself more or less than it expects must still hear of that.
    const bool serves_itself = c.kind != Kind::bcast && (c.root == Signature::unspecified || c.is_root());
    return !serves_itself || (c.send.first.bytes() == 0 && c.receive.first.bytes() == 0);
}

Task do_nothing() { co_return; }

Task host_algorithm_for(const Collective& c, Call& call) {
    if (c.root == proc_null) return do_nothing();
    const bool inter = c.context->is_inter();
    const Buffer &in = c.send.first, &out = c.receive.first;
    switch (c.kind) {
        case Kind::barrier: return inter ? barrier_between(call) : barrier_within(call);
        case Kind::bcast: return (inter ? bcast_between : bcast_within)(call, out, c.root);
        case Kind::gather:
        case Kind::gatherv: return gather_or_scatter(call, in, c.receive, c.root, Direction::to_root);
        case Kind::scatter:
        case Kind::scatterv: return gather_or_scatter(call, out, c.send, c.root, Direction::from_root);
        case Kind::allgather:
        case Kind::allgatherv:
            return inter ? exchange_with_all(call, c.send, c.receive) : allgather_within(call, in, c.receive);
        case Kind::alltoall:
        case Kind::alltoallv:
        case Kind::alltoallw: return transpose(call, c.send, c.receive, c.in_place);
        case Kind::reduce:
            if (inter) return reduce_between(call, in, *c.op, c.root);
            return reduce_within(call, in, out, *c.op, c.root);
        case Kind::allreduce: return (inter ? allreduce_between : allreduce_within)(call, in, out, *c.op);
        case Kind::reduce_scatter_block:
        case Kind::reduce_scatter: return reduce_and_scatter(call, in, out, c.receive.counts, *c.op);
        case Kind::scan:
        case Kind::exscan: return scan_within(call, in, out, *c.op);
        default: return exchange_with_neighbours(call, c.send, c.receive, c.neighbours);
    }
}

Task algorithm_for(const Collective& c, Call& call) {
    if (gpu::may_have_driver() && reduces_on_device(c)) return reduce_through_host(c, call, host_algorithm_for);
    return host_algorithm_for(c, call);
}

// Blocks that own their arrays and types.
class KeptBlocks {
public:
    explicit KeptBlocks(Blocks& blocks) : type_(blocks.first.type) {
        keep(blocks.counts, counts_);
        keep(blocks.displacements, displacements_);
        keep(blocks.types, types_);
    }

private:
    template <class T>
    static void keep(std::span<const T>& view, std::vector<T>& copy) {
        copy.assign(view.begin(), view.end());
        view = copy;
    }

    Ref<Datatype> type_;
    std::vector<Count> counts_;
    std::vector<Aint> displacements_;
    std::vector<Ref<Datatype>> types_;
};

// A collective that outlives the call which described it.
class Kept final : public Object, public Pooled {
public:
    Kept(const Collective& collective, const Signature& signature)
        : collective_(collective),
          context_(collective.context),
          op_(collective.op),
          send_(collective_.send),
          receive_(collective_.receive),
          call_(*context_, signature) {}

    static Task run(Ref<Kept> kept) {
        require_unrevoked(*kept->context_);
        co_await algorithm_for(kept->collective_, kept->call_);
    }

private:
    Collective collective_;
    Ref<Context> context_;
    Ref<Op> op_;
    KeptBlocks send_;
    KeptBlocks receive_;
    LastingCall call_;
};

Permits permits_of(const Collective& c) {
    const bool calls_program = c.op && c.op->which() == PredefinedOp::null;
    return {.in_background = !calls_program || engine.allows_threads(), .under_one_shard = true};
}

}  // namespace

void Collective::run(Form form) const {
    switch (kind) {
        case Kind::barrier: return run_barrier(*context, form);
        case Kind::bcast: return run_bcast(receive.first, root, *context, form, accepts_shorter);
        case Kind::allreduce: return run_allreduce(send.first.address, receive.first, *op, *context, form);
        default: break;
    }
    if (is_inspected(form)) inspector->inspect(*this, nullptr);
    const Signature signature = signature_of(*this, form);
    if (is_empty(*this, signature)) return;
    // Another thread may free the handles meanwhile.
    const Ref<Datatype> send_type(send.first.type), receive_type(receive.first.type);
    const Ref<Op> operation(op);
    Call call(*context, signature);
    algorithm_for(*this, call).run();
}

Task Collective::task(Form form) const {
    const Signature signature = signature_of(*this, form);
    return is_empty(*this, signature) ? do_nothing() : Kept::run(make<Kept>(*this, signature));
}

Request& Collective::start() const {
    Task whole = task(Form::nonblocking);
    Request& request = context->shard().create_request_for(*context, Phase::running);
    engine.tell_observers(&TransferObserver::handing_over, request);
    if (is_inspected(Form::nonblocking)) inspector->inspect(*this, &request);
    std::move(whole).start(request, permits_of(*this));
    return request;
}

Request& Collective::make_persistent() const {
    const Signature signature = signature_of(*this, Form::persistent);
    std::function<Task()> make_task = do_nothing;
    if (!is_empty(*this, signature)) make_task = [kept = make<Kept>(*this, signature)] { return Kept::run(kept); };
    Request& request = context->shard().create_request_for(*context, Phase::inactive);
    if (is_inspected(Form::persistent)) inspector->inspect(*this, &request);
    return make_persistent_task(request, std::move(make_task), permits_of(*this));
}

}  // namespace tern::coll
