#include "coll/shared_segments.hpp"

#include "coll/scratch.hpp"

namespace tern::coll {
namespace {

using transport::SharedSegment;
using SegmentName = SharedSegment::Name;

// Measured with 8 ranks on 2 cores: shared segments break even here, and save 30 to 40% on slices that are four times
// as long.
constexpr Count shortest_slice = 8_KiB;
constexpr Count longest_slice = 128_KiB;
static_assert(longest_slice <= SharedSegment::capacity);

Buffer as_message(SegmentName& name) { return Buffer::of_bytes(&name, sizeof name); }

SegmentName write_shared(const SharedSegment::Use& use, const Bundle& from, ByteRange range, int users) {
    const SegmentName name = use.take(users);
    from.pack(range.first, std::span(use.data(name), range.size()));
    return name;
}

// The segment holds the range `held` of a stream. Copies what is `wanted` of that to `to`, where the wanted range
// begins at `offset`.
void read_shared(const SharedSegment::Use& use, SegmentName name, ByteRange held, ByteRange wanted, Held to) {
    if (const ByteRange common = held.within(wanted); common.size() > 0)
        to.data.unpack(to.offset + common.first - wanted.first,
                       std::span(use.data(name) + (common.first - held.first), common.size()));
    use.let_go(name);
}

// The range is cut into a slice for each rank, which copies its own part into a shared segment. The segments go round
// the ring of ranks, and each rank adds its part in place. The last tells the readers.
Task reduce_around_ring(const SharedReduction& reduction, const Bundle& in, ByteRange range,
                        std::span<const Portion> readers, Held out) {
    Call& call = reduction.call;
    const SharedSegment::Use& use = reduction.use;
    const Team ring = call.geometry().local_ranks();
    const int size = ring.size(), own = ring.own_member();
    const Count unit = reduction.item_bytes, items = range.size() / unit;
    const auto range_of = [&](int slice) {
        return ByteRange{range.first + items * slice / size * unit, range.first + items * (slice + 1) / size * unit};
    };
    const auto reads = [&](const Portion& reader, int slice) {
        return range_of(slice).within(reader.range).size() > 0;
    };
    const auto ahead = [&](int distance) { return wrapped(own + distance, size); };
    std::vector<SegmentName> names(size);
    Transfers sends(call), receives(call);

    const auto users = std::ranges::count_if(readers, [&](const Portion& reader) { return reads(reader, own); });
    names[own] = write_shared(use, in, range_of(own), static_cast<int>(users));
    const int next = ring.rank_of(ahead(1)), previous = ring.rank_of(ahead(-1));
    for (int step = 1; step < size; ++step) {
        const int slice = ahead(-step);
        sends.send(as_message(names[ahead(1 - step)]), next);
        receives.receive(as_message(names[slice]), previous);
        co_await receives;
        std::byte* const sum = use.data(names[slice]);
        in.for_each_block(range_of(slice), [&](const Buffer& block, Count offset, Count bytes, Count done) {
            reduction.kernel(block.data() + offset, sum + done, sum + done, bytes / unit);
        });
    }
    const Portion* wanted = nullptr;
    for (const Portion& reader : readers) {
        if (reader.rank == call.rank())
            wanted = &reader;
        else if (reads(reader, ahead(1)))
            sends.send(as_message(names[ahead(1)]), reader.rank);
    }
    for (int step = 0; wanted && step < size; ++step) {
        const int slice = ahead(1 - step);
        if (!reads(*wanted, slice)) continue;
        if (step > 0) receives.receive(as_message(names[slice]), ring.rank_of(ahead(-step)));
        co_await receives;
        read_shared(use, names[slice], range_of(slice), wanted->range, out);
    }
    co_await sends;
}

}  // namespace

// Between two ranks, messages pass over the data no more often.
bool suits_shared_segments(const Geometry& geometry, Scope scope, Count slice_bytes, Count shortest_on_big_machine) {
    const bool shares_memory = geometry.shares_memory() || (scope == Scope::machine && geometry.placement());
    return shares_memory && slice_bytes >= (geometry.has_big_machines() ? shortest_on_big_machine : shortest_slice) &&
           geometry.local_ranks().size() > 2;
}

Sharing::Sharing(Call& call, int top)
    : call_(call),
      use_(call.context().shard().index()),
      top_(top),
      tree_(call.geometry().levels(Scope::machine, Order::any, true), top, short_fanouts(call.geometry())),
      even_(call),
      odd_(call) {}

// Each rank answers its parent when it has read, which keeps the parent at most two rounds ahead.
Task Sharing::share(std::span<const Portion> sources, Held own, ByteRange wanted, const Bundle& to) {
    constexpr int slices_to_overlap = 4;
    const int rank = call_.rank(), others = call_.geometry().local_ranks().size() - 1;
    const Buffer nothing = Buffer::of_bytes(nullptr, 0);
    Count longest = 0;
    for (const Portion& source : sources) longest = std::max(longest, source.range.size());
    const Count slice =
        sources.size() > 1 ? longest_slice : std::clamp(longest / slices_to_overlap, 4 * shortest_slice, longest_slice);

    for (Count done = 0; done < longest && others > 0; done += slice, ++rounds_) {
        const auto slice_of = [&](const Portion& source) {
            return source.range.within({source.range.first + done, source.range.first + done + slice});
        };
        Transfers& transfers = rounds_ % 2 == 0 ? even_ : odd_;
        std::vector<SegmentName>& names = names_[rounds_ % 2];
        co_await transfers;
        names.resize(sources.size());
        for (std::size_t i = 0; i < sources.size(); ++i) {
            if (sources[i].rank == rank) {
                const Count first = own.offset + done;
                names[i] = write_shared(use_, own.data, {first, first + slice_of(sources[i]).size()}, others);
                if (rank != top_) transfers.send(as_message(names[i]), top_);
            } else if (rank == top_) {
                transfers.receive(as_message(names[i]), sources[i].rank);
            }
        }
        co_await transfers;
        const Buffer all_names = Buffer::of_bytes(names.data(), std::ssize(names) * Count{sizeof(SegmentName)});
        transfers.receive(all_names, tree_.parent());
        co_await transfers;
        tree_.for_each_child([&](int child) {
            transfers.send(all_names, child);
            transfers.receive(nothing, child);
        });
        for (std::size_t i = 0; i < sources.size(); ++i)
            if (sources[i].rank != rank) read_shared(use_, names[i], slice_of(sources[i]), wanted, {to, 0});
        transfers.send(nothing, tree_.parent());
    }
}

Task Sharing::finish() {
    co_await even_;
    co_await odd_;
}

Task SharedReduction::reduce(const Bundle& in, ByteRange range, std::span<const Portion> readers, Held out) const {
    const Count most = call.geometry().local_ranks().size() * (longest_slice / item_bytes * item_bytes);
    for (Count first = range.first; first < range.end; first += most)
        co_await reduce_around_ring(*this, in, range.within({first, first + most}), readers, out);
}

Task allgather_in_shared_segments(Call& call, Buffer own, const Blocks& all) {
    const Team ring = call.geometry().local_ranks();
    const int size = ring.size(), member = ring.own_member();
    call.copy_own(own, all[call.rank()]);
    const SharedSegment::Use use(call.context().shard().index());
    const ByteRange block{0, own.bytes()};
    SegmentName own_name{}, name{};
    Transfers sends(call), receives(call);
    for (Count first = 0; first < block.end; first += longest_slice) {
        const ByteRange slice = block.within({first, first + longest_slice});
        own_name = write_shared(use, own, slice, size - 1);
        for (int step = 1; step < size; ++step)
            sends.send(as_message(own_name), ring.rank_of(wrapped(member + step, size)));
        for (int step = 1; step < size; ++step) {
            const int source = ring.rank_of(wrapped(member - step, size));
            receives.receive(as_message(name), source);
            co_await receives;
            read_shared(use, name, slice, block, {all[source], 0});
        }
        co_await sends;
    }
}

}  // namespace tern::coll
