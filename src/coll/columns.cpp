#include "coll/columns.hpp"

#include "coll/combine.hpp"
#include "coll/overlap.hpp"
#include "coll/scratch.hpp"
#include "coll/shared_segments.hpp"
#include "coll/shares.hpp"

namespace tern::coll {
namespace {

// More leaders would not fill a network any better, and each has connections of its own.
constexpr int most_columns = 16;
constexpr Count shortest_piece = 16_KiB;
constexpr Count most_staged = 2_MiB;

// A reduction's segment has a slice for each rank of a machine.
Count reduction_segment(const Geometry& geometry, Count bytes, Count item_bytes) {
    constexpr Count segments_to_overlap = 8;
    const Count ranks = std::max(geometry.placement()->most_ranks(), 32);
    const Count most = std::min<Count>(geometry.placement()->fewest_ranks() * most_staged / 4, 2_MiB);
    return std::min(std::clamp(bytes / segments_to_overlap, ranks * 4_KiB, ranks * 16_KiB), most) / item_bytes *
           item_bytes;
}

Count segments_in(Count bytes, Count segment_bytes) { return (bytes + segment_bytes - 1) / segment_bytes; }

ByteRange segment_of(ByteRange whole, Count segment_bytes, Count segment) {
    return whole.within({whole.first + segment * segment_bytes, whole.first + (segment + 1) * segment_bytes});
}

// The leaders of this machine, and where this rank keeps its pieces if it is one.
class Columns {
public:
    Columns(const Call& call, Count segment_bytes, Count item_bytes)
        : geometry_(call.geometry()), item_bytes_(item_bytes) {
        const launch::Placement& placement = *geometry_.placement();
        const int possible = std::min(placement.fewest_ranks(), most_columns);
        int count = static_cast<int>(std::clamp<Count>(segment_bytes / shortest_piece, 1, possible));
        if (count > 1) count -= count % 2;  // for twin trees
        for (int column = 0; column < count; ++column) {
            leaders_.push_back(
                placement.rank_at({geometry_.seat().machine, placement.fewest_ranks() * column / count}));
            if (leaders_.back() == call.rank()) own_ = column;
        }
        piece_bytes_ = segment_bytes / count + item_bytes;
    }

    bool leads() const { return own_ >= 0; }
    int first_leader() const { return leaders_[0]; }
    Team team() const { return geometry_.machines(leads() ? geometry_.seat().index : 0); }
    TwinTree tree(int root) const { return {team(), team().member_holding(root), own_ % 2 == 1}; }

    // A machine is a leaf for half of the columns and may be near the top for the others. So it needs as many segments
    // under way as the trees are deep.
    int lead_for_trees() const {
        return static_cast<int>(
            std::clamp<Count>(most_staged / piece_bytes_ - 1, 1, machine_tree_depth(geometry_) + 1));
    }

    ByteRange own_piece(ByteRange segment) const { return piece(segment, own_); }
    std::vector<Portion> portions(ByteRange segment) const {
        std::vector<Portion> all;
        all.reserve(leaders_.size());
        for (int column = 0; column < std::ssize(leaders_); ++column)
            all.push_back({leaders_[column], piece(segment, column)});
        return all;
    }

    void make_slots(Count count) {
        slots_ = count;
        if (leads()) scratch_.emplace(piece_bytes_, static_cast<int>(count));
    }
    // Empty unless this rank leads.
    Buffer slot(Count step, ByteRange segment) const {
        return leads() ? (*scratch_)[step % slots_].items(0, own_piece(segment).size()) : Buffer::of_bytes(nullptr, 0);
    }

private:
    ByteRange piece(ByteRange segment, int column) const {
        const Count items = segment.size() / item_bytes_, count = std::ssize(leaders_);
        return {segment.first + items * column / count * item_bytes_,
                segment.first + items * (column + 1) / count * item_bytes_};
    }

    const Geometry& geometry_;
    Count item_bytes_;
    Count piece_bytes_;
    std::vector<int> leaders_;
    int own_ = -1;
    Count slots_ = 0;
    std::optional<Scratch> scratch_;
};

// These two are the stages within a machine.
Task reduce_to_leaders(const SharedReduction& reduction, const Columns& columns, const Bundle& in, Count step,
                       ByteRange segment) {
    const std::vector<Portion> leaders = columns.portions(segment);
    const Bundle slot(columns.slot(step, segment));
    co_await reduction.reduce(in, segment, leaders, {slot, 0});
}

// `out` begins with the range `wanted`.
Task share_from_leaders(Sharing& sharing, const Columns& columns, Buffer piece, ByteRange segment, ByteRange wanted,
                        Buffer out) {
    const std::vector<Portion> leaders = columns.portions(segment);
    const Bundle own(piece), to(out);
    co_await sharing.share(leaders, {own, 0}, wanted, to);
    if (!columns.leads() || out.count == 0) co_return;
    const ByteRange held = columns.own_piece(segment), common = held.within(wanted);
    const bool is_there = out.contiguous() && piece.address == displace(out.data(), held.first - wanted.first);
    if (!is_there)
        gpu::copy_anywhere(piece, common.first - held.first, out, common.first - wanted.first, common.size());
}

}  // namespace

bool suits_columns(const Geometry& geometry, Count bytes) {
    if (!geometry.placement()) return false;
    return bytes >=
           (geometry.has_big_machines() ? std::max<Count>(geometry.placement()->most_ranks() * 96, 12_KiB) : 64_KiB);
}

Task bcast_in_columns(Call& call, Buffer buffer, Count bytes, int root) {
    const Count most = std::min<Count>(call.geometry().placement()->fewest_ranks(), most_columns) * 64_KiB;
    const Count segment_bytes = std::clamp(bytes / (machine_tree_depth(call.geometry()) + 3), shortest_piece, most);
    const Count segments = segments_in(bytes, segment_bytes);
    const auto range_of = [&](Count segment) { return segment_of({0, bytes}, segment_bytes, segment); };
    Columns columns(call, segment_bytes, 1);
    const bool staged = !buffer.contiguous();
    const bool has_root = columns.team().member_holding(root) == call.geometry().seat().machine;
    const auto piece_of = [&](Count segment) {
        if (staged || !columns.leads()) return columns.slot(segment, range_of(segment));
        return part_of(Buffer::of_bytes(buffer.data(), bytes), columns.own_piece(range_of(segment)));
    };
    const TwinTree tree = columns.tree(root);
    const Bundle whole(buffer);
    Stages stages{.lead = columns.lead_for_trees()};
    if (staged) columns.make_slots(std::min<Count>(segments, stages.lead + 1));
    Sharing sharing(call, has_root ? root : columns.first_leader());

    if (has_root) {
        stages.first = [&](Count segment) -> Task {
            const ByteRange range = range_of(segment);
            const std::array source{Portion{root, range}};
            co_await sharing.share(source, {whole, range.first}, {0, bytes}, whole);
            if (staged && columns.leads()) whole.pack(columns.own_piece(range).first, span_of(piece_of(segment)));
        };
    } else {
        stages.last = [&](Count segment) {
            return share_from_leaders(sharing, columns, piece_of(segment), range_of(segment), {0, bytes}, buffer);
        };
    }
    if (columns.leads()) {
        stages.middle = [&](Count segment) -> Task {
            Transfers transfers(call);
            transfers.receive(piece_of(segment), tree.parent);
            co_await transfers;
            for (const int child : tree.children) transfers.send(piece_of(segment), child);
            co_await transfers;
        };
    }
    co_await overlap(call, segments, stages);
    co_await sharing.finish();
}

Task reduce_in_columns(Call& call, Buffer in, Buffer out, const Op& op, int root) {
    Datatype& type = *in.type;
    const Count segment_bytes = reduction_segment(call.geometry(), in.bytes() / 2, type.size());
    const Count segments = segments_in(in.bytes(), segment_bytes);
    const auto range_of = [&](Count segment) { return segment_of({0, in.bytes()}, segment_bytes, segment); };
    Columns columns(call, segment_bytes, type.size());
    const SharedReduction reduction{call, op.kernel(type), type.size()};
    const Bundle operand(in);
    const TwinTree tree = columns.tree(root);
    std::vector<int> family = tree.children;
    family.push_back(call.rank());
    Stages stages{.lead = columns.lead_for_trees()};
    columns.make_slots(std::min<Count>(segments, stages.lead + 1));

    stages.first = [&](Count segment) {
        return reduce_to_leaders(reduction, columns, operand, segment, range_of(segment));
    };
    if (columns.leads()) {
        stages.middle = [&](Count segment) -> Task {
            const Buffer sum = as_items(columns.slot(segment, range_of(segment)), type);
            co_await combine(call, family, sum, sum, op);
            Transfers transfers(call);
            transfers.send(sum, tree.parent);
            co_await transfers;
        };
    }
    if (tree.parent == proc_null) {
        stages.last = [&](Count segment) -> Task {
            const Buffer sum = columns.slot(segment, range_of(segment));
            Transfers transfers(call);
            if (call.rank() == root) {
                for (const auto& [leader, range] : columns.portions(range_of(segment))) {
                    const Buffer result = part_of(Buffer::of_bytes(out.data(), out.bytes()), range);
                    leader == root ? copy(sum, result) : transfers.receive(result, leader);
                }
            } else if (columns.leads()) {
                transfers.send(sum, root);
            }
            co_await transfers;
        };
    }
    co_await overlap(call, segments, stages);
}

Task allreduce_in_columns(Call& call, Buffer in, Buffer out, Count offset, Kernel kernel) {
    Datatype& type = *in.type;
    const Count segment_bytes = reduction_segment(call.geometry(), in.bytes(), type.size());
    const Count segments = segments_in(in.bytes(), segment_bytes);
    const auto range_of = [&](Count segment) { return segment_of({0, in.bytes()}, segment_bytes, segment); };
    Columns columns(call, segment_bytes, type.size());
    const SharedReduction reduction{call, kernel, type.size()};
    Sharing sharing(call, columns.first_leader());
    const Bundle operand(in);
    const Team team = columns.team();
    Stages stages{.lead = 2};
    columns.make_slots(std::min<Count>(segments, stages.lead + 1));

    stages.first = [&](Count segment) {
        return reduce_to_leaders(reduction, columns, operand, segment, range_of(segment));
    };
    if (columns.leads()) {
        stages.middle = [&](Count segment) -> Task {
            Shares shares{columns.slot(segment, range_of(segment))};
            shares.offset_of = [&](int member) {
                return shares.bytes.count / type.size() * member / team.size() * type.size();
            };
            co_await reduce_shares(call, team, shares, kernel, type);
            co_await allgather_shares(call, team, shares, 2);
        };
    }
    stages.last = [&](Count segment) {
        const ByteRange range = range_of(segment);
        return share_from_leaders(sharing, columns, columns.slot(segment, range), range, {offset, offset + out.bytes()},
                                  out);
    };
    co_await overlap(call, segments, stages);
    co_await sharing.finish();
}

// The sum of each machine's blocks goes round the ring of machines, and ends at that machine. A lap takes one segment
// of each.
Task reduce_scatter_in_columns(Call& call, const Blocks& in, Buffer out, Kernel kernel) {
    const Geometry& geometry = call.geometry();
    Datatype& type = *out.type;
    const Bundle operand(geometry, in);
    const Team ring = geometry.machines();
    const int machines = ring.size(), own = ring.own_member();
    const auto blocks_of = [&](int machine) {
        return operand.between(ring.position_of(machine), ring.position_of(machine + 1));
    };
    Count longest = 0;
    for (int machine = 0; machine < machines; ++machine) longest = std::max(longest, blocks_of(machine).size());
    const Count segment_bytes = reduction_segment(geometry, longest * machines, type.size());
    const auto range_of = [&](Count step) {
        const int machine = wrapped(own - 1 - static_cast<int>(step % machines), machines);
        return segment_of(blocks_of(machine), segment_bytes, step / machines);
    };
    Columns columns(call, segment_bytes, type.size());
    const SharedReduction reduction{call, kernel, type.size()};
    Sharing sharing(call, columns.first_leader());
    const Team team = columns.team();
    Stages stages{.lead = 2};
    columns.make_slots(stages.lead + 2);  // a sum is passed on one step later

    stages.first = [&](Count step) { return reduce_to_leaders(reduction, columns, operand, step, range_of(step)); };
    if (columns.leads()) {
        stages.middle = [&](Count step) -> Task {
            if (step % machines == 0) co_return;
            const Buffer sum = as_items(columns.slot(step, range_of(step)), type);
            const Buffer last_sum = columns.slot(step - 1, range_of(step - 1));
            CombiningSink sink(kernel, CombiningSink::Incoming::left, sum, sum);
            Transfers transfers(call);
            if (sum.count > 0) transfers.receive(sum, team.rank_of(wrapped(own - 1, machines)), &sink);
            if (last_sum.count > 0) transfers.send(last_sum, team.rank_of(wrapped(own + 1, machines)));
            co_await transfers;
        };
    }
    stages.last = [&](Count step) -> Task {
        if (step % machines != machines - 1) co_return;
        const ByteRange wanted = operand.between(geometry.position(), geometry.position() + 1);
        co_await share_from_leaders(sharing, columns, columns.slot(step, range_of(step)), range_of(step), wanted, out);
    };
    co_await overlap(call, machines * segments_in(longest, segment_bytes), stages);
    co_await sharing.finish();
}

}  // namespace tern::coll
