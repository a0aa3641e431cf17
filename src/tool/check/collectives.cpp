// Checks the buffers of collectives, and their type signatures. Those travel beside the call, in messages that nobody
// waits for, so the call synchronises no more than it would.
#include <algorithm>

#include "coll/inspector.hpp"
#include "rma/order.hpp"
#include "survey/report.hpp"
#include "tool/check/inspections.hpp"
#include "tool/check/request_guards.hpp"
#include "tool/check/sanitizer.hpp"
#include "tool/check/signatures.hpp"
#include "tool/contexts.hpp"

namespace tern::tool {
namespace {

using coll::Collective;
using coll::Kind;

struct Block {
    int peer;
    Buffer buffer;
};

// What one rank gives and takes.
struct Flows {
    std::vector<Block> out, in;
};

bool is_one_of(Kind kind, std::initializer_list<Kind> kinds) { return std::ranges::count(kinds, kind) > 0; }

Flows flows_with_root(const Collective& c) {
    const bool from_root = is_one_of(c.kind, {Kind::bcast, Kind::scatter, Kind::scatterv});
    const bool single = c.kind == Kind::bcast || c.kind == Kind::reduce;
    const coll::Blocks& roots = from_root && !single ? c.send : c.receive;
    Flows flows;
    if (c.root >= 0 && !(c.kind == Kind::bcast && c.is_root()))
        (from_root ? flows.in : flows.out).push_back({c.root, from_root ? c.receive.first : c.send.first});
    for (int peer = 0; c.is_root() && peer < (single ? 1 : c.context->remote_size()); ++peer)
        (from_root ? flows.out : flows.in).push_back({peer, single ? roots.first : roots[peer]});
    return flows;
}

Flows flows_with_neighbours(const Collective& c) {
    Flows flows;
    for (int index = 0; index < std::ssize(c.neighbours.destinations); ++index)
        if (const int peer = c.neighbours.destinations[index]; peer != proc_null)
            flows.out.push_back({peer, c.send[index]});
    for (int place = 0; place < std::ssize(c.neighbours.sources); ++place) {
        const int index = c.neighbours.cartesian ? place ^ 1 : place;  // the order in which a peer sends
        if (const int peer = c.neighbours.sources[index]; peer != proc_null)
            flows.in.push_back({peer, c.receive[index]});
    }
    return flows;
}

Flows flows_of(const Collective& c) {
    if (c.kind == Kind::barrier || c.root == proc_null) return {};
    if (c.kind >= Kind::neighbor_allgather) return flows_with_neighbours(c);
    if (is_one_of(c.kind, {Kind::bcast, Kind::reduce, Kind::gather, Kind::gatherv, Kind::scatter, Kind::scatterv}))
        return flows_with_root(c);
    if (c.kind == Kind::exscan && c.context->rank() == 0) return {{{0, c.send.first}}, {}};
    if (c.op) return {{{0, c.send.first}}, {{0, c.receive.first}}};
    Flows flows;
    for (int peer = 0; peer < c.context->remote_size(); ++peer) {
        flows.out.push_back({peer, c.send[peer]});
        flows.in.push_back({peer, c.receive[peer]});
    }
    return flows;
}

std::vector<UsedBuffer> buffers_of(const Collective& c, const Flows& flows) {
    if (c.in_place && c.op) return {{c.send.first, flows.in.empty() ? Use::read : Use::write}};
    const bool scatters = c.kind == Kind::scatter || c.kind == Kind::scatterv;
    const bool repeats = c.send.uniform() && c.send.stride == 0;
    std::vector<UsedBuffer> buffers;
    if (!c.in_place || scatters)
        for (const Block& block : flows.out)
            if (!repeats || buffers.empty()) buffers.push_back({block.buffer, Use::read});
    if (!c.in_place || !scatters)
        for (const Block& block : flows.in) buffers.push_back({block.buffer, Use::write});
    return buffers;
}

// Where all give the same signature, it is enough that each agrees with the next.
Flows flows_to_compare(const Collective& c, Flows flows) {
    const Context& context = *c.context;
    const int rank = context.rank(), step = context.is_inter() ? 0 : 1;
    if (c.op || c.kind == Kind::bcast) {
        const Buffer& data = c.op ? c.send.first : c.receive.first;
        if (context.is_inter() && (c.kind == Kind::bcast || c.kind == Kind::reduce)) return flows;
        flows = {};
        if (rank + step < context.remote_size()) flows.out.push_back({rank + step, data});
        if (rank >= step && rank - step < context.remote_size()) flows.in.push_back({rank - step, data});
    } else if (is_one_of(c.kind, {Kind::allgather, Kind::allgatherv, Kind::alltoall})) {
        std::erase_if(flows.out, [&](const Block& block) { return block.peer != rank && block.peer != rank + 1; });
        std::erase_if(flows.in, [&](const Block& block) { return block.peer != rank && block.peer != rank - 1; });
    }
    return flows;
}

// Waits for the signature of one block, which comes as the note of a message that holds the block's size.
class Comparison final : private Observer {
public:
    static void begin(const Block& block, const Label& label, const Context& context) {
        auto& comparison = *new Comparison(block.buffer);
        Request& receive =
            post_receive(Buffer::of_bytes(&comparison.sent_bytes_, sizeof(Count)), block.peer, label, context);
        if (receive.active())
            receive.observer = &comparison;
        else
            comparison.completed(receive);
    }

private:
    explicit Comparison(const Buffer& buffer) : buffer_(buffer), type_(buffer.type) {}

    // The call itself reports sizes that differ.
    void completed(Request& receive) override {
        const std::unique_ptr<Comparison> owned(this);
        if (const auto mismatch = !receive.error && sent_bytes_ == buffer_.bytes()
                                      ? compare_signatures(receive.note, sent_bytes_, buffer_)
                                      : std::nullopt) {
            report_fault(Fault::signature, mismatch->severity, site_, [&] {
                return fmt::format("the type signatures differ: rank {} of {} has {}, but this call has {}",
                                   receive.status.source,
                                   survey::printable(ContextDirectory().name_of(receive.envelope)), mismatch->sent,
                                   mismatch->received);
            });
        }
        receive.destroy();
    }

    CallSite site_ = CallSite::current();
    Buffer buffer_;
    Ref<Datatype> type_;
    Count sent_bytes_ = 0;
};

class CollectiveCheck final : public coll::Inspector {
public:
    explicit CollectiveCheck(Depth depth) : depth_(depth) {}

private:
    void inspect(const Collective& collective, Request* request) override {
        Flows flows = flows_of(collective);
        if (flows.in.empty() && flows.out.empty()) return;
        std::vector<UsedBuffer> buffers = buffers_of(collective, flows);
        for (const auto& [buffer, use] : buffers) show_to_sanitizer(buffer, use);
        if (depth_ != Depth::full) return;
        request ? guard_buffers(*request, std::move(buffers)) : check_overlaps(buffers);
        if (collective.context->is_troubled()) return;  // the members may have stopped at different calls
        compare_types(collective, flows_to_compare(collective, std::move(flows)));
    }

    static void compare_types(const Collective& collective, const Flows& flows) {
        constexpr int first_tag = -0x7100;
        Label label{Channel::service, first_tag + static_cast<int>(collective.kind)};
        for (const Block& block : flows.in) Comparison::begin(block, label, *collective.context);
        for (const Block& block : flows.out) {
            const Count bytes = block.buffer.bytes();
            label.note = signature_digest(block.buffer, bytes);
            send_and_forget(Buffer::of_bytes(&bytes, sizeof bytes), block.peer, label, *collective.context);
        }
    }

    Depth depth_;
};

}  // namespace

void inspect_collectives(Depth depth) { coll::inspector = new CollectiveCheck(depth); }

}  // namespace tern::tool
