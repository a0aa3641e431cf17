// MPI_Scan and MPI_Exscan.
#include "coll/algorithms.hpp"
#include "coll/overlap.hpp"
#include "coll/patterns.hpp"
#include "coll/scratch.hpp"

namespace tern::coll {
namespace {

constexpr Count longest_short_scan = 1_KiB;

Count segment_bytes_for(Count bytes) { return std::clamp(bytes / 32, 4_KiB, 32_KiB); }

// A chain brings the data into each machine only once.
Fanouts fanouts_for(const Geometry& geometry, Count bytes) {
    const int machines = geometry.placement() && geometry.is_consecutive() ? geometry.placement()->machine_count() : 0;
    const auto narrow = [&](int members) { return bytes >= members * 16_KiB ? 1 : 2; };
    if (bytes <= longest_short_scan) return {geometry.crowded() ? 16 : 4, 4};
    return {machines > 0 ? 2 : narrow(geometry.size()), narrow(machines)};
}

// Data only moves forwards, so no rank waits for a later one. After the step over a distance, `partial` covers twice
// that many ranks, ending with this one.
Task scan_by_doubling(Call& call, Buffer in, Buffer out, const Op& op) {
    const bool exclusive = call.signature().kind == Kind::exscan;
    const int rank = call.rank();
    const Scratch scratch(in.count, *in.type, exclusive ? 2 : 1);
    const Buffer incoming = scratch[0], partial = exclusive ? scratch[1] : out;
    copy_unless_same(in, partial);
    Transfers transfers(call);
    for (Count distance = 1; distance < call.size(); distance *= 2) {
        if (rank + distance < call.size()) transfers.send(partial, rank + distance);
        if (rank >= distance) transfers.receive(incoming, rank - distance);
        co_await transfers;
        if (rank < distance) continue;
        if (!exclusive || rank + 2 * distance < call.size())
            op.apply(incoming.address, partial.address, in.count, *in.type);
        if (exclusive && distance == 1) copy(incoming, out);
        if (exclusive && distance > 1) op.apply(incoming.address, out.address, in.count, *in.type);
    }
}

// The totals of subtrees go up a tree, and each rank gets back the total of all ranks before its subtree. The two waves
// overlap.
class Scan {
public:
    Scan(Call& call, Buffer in, Buffer out, const Op& op)
        : call_(call),
          op_(op),
          in_(in),
          out_(out),
          segments_(in.count, *in.type, segment_bytes_for(in.bytes())),
          tree_(call.geometry().levels(Scope::group, Order::ranks, in.bytes() <= longest_short_scan), 0,
                fanouts_for(call.geometry(), in.bytes()), Order::ranks),
          children_(tree_.children()),
          ends_group_(tree_.own_subtree(call.rank()).end == call.size()),
          is_first_(tree_.parent() == proc_null),
          under_way_(segments_.items_each() * in.type->size() > longest_segment
                         ? 1
                         : std::min(segments_.count(), most_under_way)),
          scratch_(segments_.items_each(), *in.type, static_cast<int>(under_way_ * slots_each() + 1)) {}

    Count segments() const { return segments_.count(); }
    int lead() const { return static_cast<int>(under_way_) - 1; }

    // Slot `i` becomes the total of this rank and the subtrees of its first `i` children. Nobody needs the total of a
    // subtree that ends the group.
    Task go_up(Count segment) {
        const int totals = static_cast<int>(children_.size()) - (ends_group_ ? 1 : 0);
        Transfers transfers(call_);
        for (int i = 0; i < totals; ++i) transfers.receive(slot(segment, i + 1), children_[i].top);
        if (changes_operand()) copy(segments_.of(in_, segment), slot(segment, 0));
        co_await transfers;
        for (int i = 0; i < totals; ++i) prepend(slot(segment, i), slot(segment, i + 1));
        if (!ends_group_) transfers.send(slot(segment, totals), tree_.parent());
        co_await transfers;
    }

    Task go_down(Count segment) {
        const Buffer out = segments_.of(out_, segment);
        const Buffer before = is_exclusive() ? out : scratch_[under_way_ * slots_each()].items(0, out.count);
        Transfers transfers(call_);
        transfers.receive(before, tree_.parent());
        co_await transfers;
        for (int i = static_cast<int>(children_.size()); i-- > 0;) {
            if (!is_first_) prepend(before, slot(segment, i));
            transfers.send(slot(segment, i), children_[i].top);
        }
        if (!is_exclusive()) {
            copy_unless_same(slot(segment, 0), out);
            if (!is_first_ && !changes_operand()) prepend(before, out);
        }
        co_await transfers;
    }

private:
    static constexpr Count most_under_way = 12;

    bool is_exclusive() const { return call_.signature().kind == Kind::exscan; }
    bool changes_operand() const { return !is_first_ && !children_.empty(); }
    Count slots_each() const { return std::ssize(children_) + 1; }
    Buffer slot(Count segment, int index) const {
        if (index == 0 && !changes_operand()) return segments_.of(in_, segment);
        return scratch_[segment % under_way_ * slots_each() + index].items(0, segments_.items(segment));
    }
    void prepend(const Buffer& left, const Buffer& right) const {
        op_.apply(left.address, right.address, right.count, *right.type);
    }

    Call& call_;
    const Op& op_;
    Buffer in_;
    Buffer out_;
    Segments segments_;
    Tree tree_;
    std::vector<Tree::Subtree> children_;
    bool ends_group_;
    bool is_first_;
    Count under_way_;
    Scratch scratch_;
};

Task scan_along_tree(Call& call, Buffer in, Buffer out, const Op& op) {
    Scan scan(call, in, out, op);
    if (scan.segments() == 1) {
        co_await scan.go_up(0);
        co_await scan.go_down(0);
        co_return;
    }
    Stages stages{.lead = scan.lead()};
    stages.first = [&](Count segment) { return scan.go_up(segment); };
    stages.middle = [&](Count segment) { return scan.go_down(segment); };
    co_await overlap(call, scan.segments(), stages);
}

}  // namespace

Task scan_within(Call& call, Buffer in, Buffer out, const Op& op) {
    // Measured with 2 and 8 ranks on 2 cores: the tree takes 1.4 and 0.7 times as long at twice this size.
    constexpr Count longest_doubled = 64_KiB;
    const bool doubles = !call.geometry().has_big_machines() && in.bytes() <= longest_doubled;
    return (doubles ? scan_by_doubling : scan_along_tree)(call, in, out, op);
}

}  // namespace tern::coll
