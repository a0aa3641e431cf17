// Gathers and scatters, each the mirror image of the other.
#include "coll/algorithms.hpp"
#include "coll/patterns.hpp"
#include "coll/scratch.hpp"

namespace tern::coll {
namespace {

constexpr Fanouts bundling_fanouts{8, 8};

// Blocks up to this size are worth copying again to save messages. If the root can take a machine's blocks as they
// come, that holds for all which it would otherwise have to copy itself.
Count longest_bundled_block_for(const Geometry& geometry) {
    return geometry.shares_memory() ? 512 : geometry.placement() && geometry.is_consecutive() ? eager_limit : 4_KiB;
}

void post(Transfers& transfers, bool sends, const Buffer& buffer, int peer) {
    sends ? transfers.send(buffer, peer) : transfers.receive(buffer, peer);
}

// The root of a gather posts all its receives at once, or it would have to keep the blocks that come before their turn.
Task through_root(Call& call, Buffer own, const Blocks& all, int root, bool gathers) {
    const Context& context = call.context();
    Transfers transfers(call, Reach::remote_group);
    if (root != (context.is_inter() ? intercomm_root : call.rank())) {
        if (needs_message(own)) post(transfers, gathers, own, root);
        co_await transfers;
        co_return;
    }
    const int peers = context.remote_size(), at_once = gathers ? peers : peers_at_once;
    for (int first = 0; first < peers; first += at_once) {
        for (int peer = first; peer < std::min(first + at_once, peers); ++peer)
            if (peer != root && needs_message(all[peer])) post(transfers, !gathers, all[peer], peer);
        if (first == 0 && root != intercomm_root)
            gathers ? transfers.copy_own(own, all[root]) : transfers.copy_own(all[root], own);
        co_await transfers;
    }
}

Task through_tree(Call& call, Buffer own, const Blocks& all, int root, Direction direction) {
    const bool is_root = call.rank() == root;
    const Blocks like_own(own);
    const Bundle blocks(call.geometry(), is_root ? all : like_own), own_block(own);
    if (is_root) direction == Direction::to_root ? call.copy_own(own, all[root]) : call.copy_own(all[root], own);
    co_await relay(call, Scope::group, root, direction, blocks, is_root ? blocks : own_block, 0);
}

}  // namespace

// The stream goes in parcels that are cut at the same offsets everywhere, so a rank holds two, whatever its subtree.
Task relay(Call& call, Scope scope, int root, Direction direction, const Bundle& layout, const Bundle& data,
           Count offset) {
    const Geometry& geometry = call.geometry();
    const Fanouts fanouts = geometry.crowded() && scope == Scope::machine ? short_fanouts(geometry) : bundling_fanouts;
    const Tree tree(geometry.levels(scope, Order::positions, true), root, fanouts, Order::positions);
    const std::vector<Tree::Subtree> children = tree.children();
    const Tree::Subtree subtree = tree.own_subtree(call.rank());
    const ByteRange whole = layout.between(subtree.first, subtree.end);
    const ByteRange own = layout.between(geometry.position(), geometry.position() + 1);
    const bool gathers = direction == Direction::to_root, is_root = tree.parent() == proc_null;
    const std::optional<Buffer> in_place = is_root ? data.in_place() : std::nullopt;
    const Count first_parcel = whole.first / longest_segment, end_parcel = (whole.end - 1) / longest_segment + 1;
    const Scratch stages(in_place ? 0 : std::min(whole.size(), longest_segment), end_parcel - first_parcel > 1 ? 2 : 1);
    Transfers even(call), odd(call);

    for (Count number = first_parcel; number < end_parcel && whole.size() > 0; ++number) {
        const ByteRange parcel = whole.within({number * longest_segment, (number + 1) * longest_segment});
        const auto place_of = [&](ByteRange range) {
            if (in_place) return part_of(*in_place, range);
            return stages[(number - first_parcel) % 2].items(range.first - parcel.first, range.size());
        };
        const auto move = [&](bool out_of_data, Count from, ByteRange range) {
            if (range.size() > 0)
                out_of_data ? data.pack(from, span_of(place_of(range))) : data.unpack(from, span_of(place_of(range)));
        };
        const auto for_each_child = [&](auto visit) {
            for (const Tree::Subtree& child : children)
                if (const ByteRange range = layout.between(child.first, child.end).within(parcel); range.size() > 0)
                    visit(child.top, range);
        };
        // The root's data are the blocks of all others; any other rank's is its own.
        const auto move_data = [&] {
            if (!is_root) move(gathers, offset + own.within(parcel).first - own.first, own.within(parcel));
            if (is_root && !in_place) for_each_child([&](int, ByteRange range) { move(!gathers, range.first, range); });
        };
        Transfers& transfers = number % 2 == 0 ? even : odd;
        const auto post_for_children = [&] {
            for_each_child([&](int child, ByteRange range) { post(transfers, !gathers, place_of(range), child); });
        };
        if (!in_place) co_await transfers;
        gathers ? post_for_children() : transfers.receive(place_of(parcel), tree.parent());
        if (gathers != is_root) move_data();
        if (!in_place) co_await transfers;
        gathers ? transfers.send(place_of(parcel), tree.parent()) : post_for_children();
        if (gathers == is_root) move_data();
    }
    co_await even;
    co_await odd;
}

Task gather_or_scatter(Call& call, Buffer own, const Blocks& all, int root, Direction direction) {
    const bool bundles = !call.context().is_inter() && call.size() > most_direct_peers &&
                         has_uniform_counts(call.signature().kind) &&
                         call.signature().bytes <= longest_bundled_block_for(call.geometry());
    if (bundles) return through_tree(call, own, all, root, direction);
    return through_root(call, own, all, root, direction == Direction::to_root);
}

}  // namespace tern::coll
