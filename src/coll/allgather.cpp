// MPI_Allgather and MPI_Allgatherv. Blocks travel in bundles, or singly if they are long and stay on one machine.
#include "coll/algorithms.hpp"
#include "coll/patterns.hpp"
#include "coll/scratch.hpp"
#include "coll/shared_segments.hpp"
#include "coll/shares.hpp"

namespace tern::coll {
namespace {

// Blocks up to this size are worth copying once more to save messages.
constexpr Count longest_bundled_block = 1_KiB;

// How the blocks of a machine reach its leader and leave it again, if they do.
enum class Leaders : bool { none, one_for_each_machine };

Count bytes_of(const Blocks& all, int size) {
    if (all.uniform()) return all.first.bytes() * size;
    Count bytes = 0;
    for (int rank = 0; rank < size; ++rank) bytes += all[rank].bytes();
    return bytes;
}

// Laps bound what a rank must stage. Each takes the next range of every block; the range is empty after the last.
ByteRange lap_after(Count done, const Blocks& all, int size) {
    constexpr Count bytes_each_lap = 2_MiB, narrowest = 256;
    Count unfinished = all.uniform() && all.first.bytes() > done ? size : 0;
    for (int rank = 0; !all.uniform() && rank < size; ++rank) unfinished += all[rank].bytes() > done;
    return {done, unfinished == 0 ? done : done + std::max(bytes_each_lap / unfinished, narrowest)};
}

// The rank's own block is in its place.
Task allgather_lap(Call& call, const Blocks& all, ByteRange lap, Leaders leaders) {
    const Geometry& geometry = call.geometry();
    const Bundle bundle(geometry, all, lap);
    const ByteRange whole = bundle.between(0, call.size());
    const ByteRange own = bundle.between(geometry.position(), geometry.position() + 1);
    const int leader = leaders == Leaders::none ? call.rank() : geometry.local_ranks().rank_of(0);
    const bool leads = leader == call.rank();
    const bool shares = leaders != Leaders::none &&
                        suits_shared_segments(geometry, Scope::machine, whole.size(), shortest_shared_broadcast);
    const bool staged = !bundle.in_place() && (leads || !shares);
    const Scratch stage(staged ? whole.size() : 0);
    const Bundle stream(bundle.in_place().value_or(stage[0]));
    const Buffer bytes = *stream.in_place();
    if (staged && leads) bundle.pack(own.first, span_of(part_of(bytes, own)));

    if (leaders != Leaders::none)
        co_await relay(call, Scope::machine, leader, Direction::to_root, bundle, leads ? stream : bundle, own.first);
    if (leads && (leaders == Leaders::none || geometry.placement())) {
        const Team team = leaders == Leaders::none ? geometry.everyone() : geometry.machines();
        Shares parts{bytes};
        parts.offset_of = [&](int member) { return bundle.offset_of(team.position_of(member)); };
        co_await allgather_shares(call, team, parts, short_radix(geometry));
    }
    if (shares) {
        const std::array source{Portion{leader, whole}};
        Sharing sharing(call, leader);
        co_await sharing.share(source, {stream, 0}, whole, bundle);
        if (staged) bundle.unpack(0, span_of(bytes));
        co_await sharing.finish();
        co_return;
    }
    if (leaders != Leaders::none) co_await spread(call, bytes, leader, Scope::machine);
    if (staged) bundle.unpack(0, span_of(bytes));
}

Task allgather_in_bundles(Call& call, Buffer own, const Blocks& all, Leaders leaders) {
    call.copy_own(own, all[call.rank()]);
    ByteRange lap = lap_after(0, all, call.size());
    do {
        co_await allgather_lap(call, all, lap, leaders);
        lap = lap_after(lap.end, all, call.size());
    } while (lap.size() > 0);
}

Task allgather_around_ring(Call& call, Buffer own, const Blocks& all) {
    const int rank = call.rank(), size = call.size();
    Transfers transfers(call);
    for (int step = 0; step < size - 1; ++step) {
        transfers.receive(all[(rank + size - step - 1) % size], (rank + size - 1) % size);
        transfers.send(step == 0 ? own : all[(rank + size - step) % size], (rank + 1) % size);
        if (step == 0) call.copy_own(own, all[rank]);
        co_await transfers;
    }
}

Task allgather_directly(Call& call, Buffer own, const Blocks& all) {
    const Blocks copies = Blocks::repeating(own);
    co_await exchange_with_all(call, copies, all);
}

}  // namespace

Task allgather_within(Call& call, Buffer own, const Blocks& all) {
    const Geometry& geometry = call.geometry();
    const int size = call.size();
    if (has_uniform_counts(call.signature().kind) && suits_shared_segments(geometry, Scope::group, own.bytes(), 256))
        return allgather_in_shared_segments(call, own, all);
    if (geometry.placement() || geometry.has_big_machines())
        return allgather_in_bundles(call, own, all, Leaders::one_for_each_machine);
    if (size > 2 && bytes_of(all, size) <= std::max(longest_segment, size * longest_bundled_block)) {
        const bool is_star = geometry.crowded() && size > short_radix(geometry);
        return allgather_in_bundles(call, own, all, is_star ? Leaders::one_for_each_machine : Leaders::none);
    }
    return (size <= 2 || geometry.crowded() ? allgather_directly : allgather_around_ring)(call, own, all);
}

}  // namespace tern::coll
