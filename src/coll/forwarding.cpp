// MPI_Alltoall of short blocks, which other ranks forward in bundles.
#include "coll/algorithms.hpp"
#include "coll/patterns.hpp"
#include "coll/scratch.hpp"

namespace tern::coll {
namespace {

// Forwarding a block this short a few times costs less than a message of its own.
constexpr Count longest_forwarded_block = 256, longest_forwarded_on_big_machine = 64;
// Over the network, one more copy on the sender's machine pays up to here.
constexpr Count longest_block_by_machine = 1_KiB;
constexpr int most_network_peers = 64;

// A rank sends to one peer for each hop, and receives from one.
int peers_with(int members, int radix) {
    int hops = 0;
    for (Count weight = 1; weight < members; weight *= radix)
        hops += static_cast<int>(std::min<Count>(radix - 1, (members - 1) / weight));
    return std::min(2 * hops, members - 1);
}

// The largest that keeps the connections of short blocks few. From there it grows with the block until no bundle is
// forwarded, so no size is much slower than the next.
int network_radix(int members, Count block_bytes) {
    int radix = std::min(members, most_network_peers + 1);
    while (radix > 2 && peers_with(members, radix) > most_network_peers) --radix;
    const Count span = longest_block_by_machine - longest_forwarded_block;
    const Count beyond = std::max(block_bytes - longest_forwarded_block, Count{0});
    return radix + static_cast<int>((members - radix) * beyond * beyond / (span * span));
}

// Bruck's algorithm. The bundle for the member `distance` further on makes one hop for each digit of that distance, and
// ends in the place of the one for the member as far back.
Task forward_bundles(Call& call, const Team& team, Buffer by_distance, int radix) {
    const int own = team.own_member(), size = team.size();
    const Count bytes = by_distance.count / size;
    const Scratch scratch(by_distance.count, 2);
    const Buffer leaving = scratch[0], arriving = scratch[1];
    Transfers transfers(call);
    for (Count weight = 1; weight < size; weight *= radix) {
        // Copies the bundles of one hop between their places and a message, which begins at `offset`.
        const auto copy_hop = [&](Count hop, Count offset, bool leave) {
            for (Count distance = hop; distance < size; distance += weight * radix) {
                const Buffer run = by_distance.items(distance * bytes, std::min(weight, size - distance) * bytes);
                leave ? copy(run, leaving.items(offset, run.count)) : copy(arriving.items(offset, run.count), run);
                offset += run.count;
            }
            return offset;
        };
        const Count hops_end = std::min(weight * radix, Count{size});
        for (Count hop = weight, offset = 0; hop < hops_end; hop += weight) {
            const Count end = copy_hop(hop, offset, true);
            const int by = static_cast<int>(hop);
            transfers.receive(arriving.items(offset, end - offset), team.rank_of(wrapped(own - by, size)));
            transfers.send(leaving.items(offset, end - offset), team.rank_of(wrapped(own + by, size)));
            offset = end;
        }
        co_await transfers;
        for (Count hop = weight, offset = 0; hop < hops_end; hop += weight) offset = copy_hop(hop, offset, false);
    }
}

Task forward_among_all(Call& call, const Blocks& out, const Blocks& in) {
    const Geometry& geometry = call.geometry();
    const Team team = geometry.placement() ? geometry.everyone() : geometry.local_ranks();
    const int own = team.own_member(), size = team.size();
    const Count bytes = in.first.bytes();
    const Scratch by_distance(size * bytes);
    for (int distance = 1; distance < size; ++distance)
        gpu::copy_anywhere(out[team.rank_of(wrapped(own + distance, size))],
                           by_distance[0].items(distance * bytes, bytes));
    const int radix = !geometry.shares_memory() ? network_radix(size, bytes) : geometry.crowded() ? 16 : 8;
    co_await forward_bundles(call, team, by_distance[0], radix);
    for (int distance = 1; distance < size; ++distance)
        gpu::copy_anywhere(by_distance[0].items(distance * bytes, bytes),
                           in[team.rank_of(wrapped(own - distance, size))]);
}

// The ranks in the same seat of all machines form a column, which carries the blocks for that seat. Seats that some
// machine lacks are spread over the others' columns. Bundles have room for the fullest machine.
class SeatColumns {
public:
    explicit SeatColumns(const Geometry& geometry)
        : placement(*geometry.placement()),
          columns(placement.fewest_ranks()),
          machines(placement.machine_count()),
          seats(placement.most_ranks()) {}

    int seats_in(int column) const { return (seats - column - 1) / columns + 1; }
    // proc_null for an empty seat.
    int rank_in(int machine, int index) const {
        return index < placement.ranks_on(machine) ? placement.rank_at({machine, index}) : proc_null;
    }

    const launch::Placement& placement;
    int columns, machines, seats;
};

// Whether the room that bundles have for empty seats, and the load on columns with several seats, stay small.
bool is_even_enough(const launch::Placement& placement) {
    return placement.most_ranks() <= 8 * placement.fewest_ranks() &&
           Count{placement.most_ranks()} * placement.machine_count() <= 2 * Count{placement.rank_count()};
}

// Each rank gives the local member of each column its blocks for that. They arrive in `bundles` by distance of their
// machine, then by seat there, then by sender.
Task fill_bundles(Call& call, const SeatColumns& grid, const Blocks& out, Buffer bundles) {
    const auto [machine, index] = call.geometry().seat();
    const Count bytes = out.first.bytes(), local = grid.placement.ranks_on(machine);
    const Count own_blocks = index < grid.columns ? Count{grid.machines} * grid.seats_in(index) : 0;
    const Scratch leaving(Count{grid.machines} * grid.seats * bytes), arriving(own_blocks * bytes * local);
    if (grid.columns < grid.seats)
        for (const Buffer& with_gaps : {leaving[0], bundles}) std::ranges::fill(span_of(with_gaps), std::byte{});
    Transfers transfers(call);
    const auto from = [&](int sender) { return arriving[0].items(sender * own_blocks * bytes, own_blocks * bytes); };
    for (int sender = 0; sender < local && own_blocks > 0; ++sender)
        if (sender != index) transfers.receive(from(sender), grid.rank_in(machine, sender));
    for (Count step = 0, offset = 0; step < grid.columns; ++step) {
        const int column = static_cast<int>((index + step) % grid.columns);
        const Count first = offset;
        for (int distance = 0; distance < grid.machines; ++distance) {
            for (int seat = column; seat < grid.seats; seat += grid.columns, offset += bytes)
                if (const int target = grid.rank_in(wrapped(machine + distance, grid.machines), seat);
                    target != proc_null)
                    gpu::copy_anywhere(out[target], leaving[0].items(offset, bytes));
        }
        const Buffer blocks = leaving[0].items(first, offset - first);
        column == index ? copy(blocks, from(index)) : transfers.send(blocks, grid.rank_in(machine, column));
    }
    co_await transfers;
    for (Count block = 0; block < own_blocks; ++block)
        for (int sender = 0; sender < local; ++sender)
            copy(from(sender).items(block * bytes, bytes), bundles.items((block * grid.seats + sender) * bytes, bytes));
}

Task forward_by_machine(Call& call, const Blocks& out, const Blocks& in) {
    const SeatColumns grid(call.geometry());
    const auto [machine, index] = call.geometry().seat();
    const bool carries = index < grid.columns;
    const Count bytes = in.first.bytes(), row = grid.seats * bytes;  // one machine's blocks for one rank
    const int seats = carries ? grid.seats_in(index) : 1;
    const Scratch bundles(grid.machines * seats * row);
    co_await fill_bundles(call, grid, out, bundles[0]);

    const auto row_from = [&](int distance, int seat) {
        return bundles[0].items((Count{distance} * seats + seat) * row, row);
    };
    Transfers transfers(call);
    if (carries) {
        const Team column = call.geometry().machines(index);
        co_await forward_bundles(call, column, bundles[0], network_radix(grid.machines, bytes));
    } else {
        transfers.receive(bundles[0], grid.rank_in(machine, index % grid.columns));
        co_await transfers;
    }
    const Scratch passed_on(grid.machines * row, seats - 1);
    for (int seat = 1; seat < seats; ++seat) {
        for (int distance = 0; distance < grid.machines; ++distance)
            copy(row_from(distance, seat), passed_on[seat - 1].items(distance * row, row));
        transfers.send(passed_on[seat - 1], grid.rank_in(machine, index + seat * grid.columns));
    }
    for (int distance = 0; distance < grid.machines; ++distance) {
        const int source = wrapped(machine - distance, grid.machines);
        for (int sender = 0; sender < grid.placement.ranks_on(source); ++sender)
            gpu::copy_anywhere(row_from(distance, 0).items(sender * bytes, bytes), in[grid.rank_in(source, sender)]);
    }
    co_await transfers;
}

}  // namespace

bool suits_forwarding(const Geometry& geometry, Count block_bytes) {
    const Count on_one_machine =
        geometry.has_big_machines() ? longest_forwarded_on_big_machine : longest_forwarded_block;
    return geometry.size() > most_direct_peers &&
           block_bytes <= (geometry.shares_memory() ? on_one_machine : longest_block_by_machine);
}

Task transpose_by_forwarding(Call& call, const Blocks& out, const Blocks& in) {
    call.copy_own(out[call.rank()], in[call.rank()]);
    const launch::Placement* placement = call.geometry().placement();
    co_await (placement && is_even_enough(*placement) ? forward_by_machine : forward_among_all)(call, out, in);
}

}  // namespace tern::coll
