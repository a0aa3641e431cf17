// A long allreduce on one machine, in which only the names of slates travel.
//
// The data is cut into slices. For each, one rank copies its part onto a slate, and the slate goes round the ring of
// ranks, each of which adds its own part. Then all copy the result. So a rank passes over the data twice, where
// messages would need four passes.
#include <cstring>

#include "coll/algorithms.hpp"
#include "coll/scratch.hpp"
#include "transport/slate.hpp"

namespace tern::coll {
namespace {

using transport::Place;
using transport::Slate;

// A shorter slice does not pay for its messages.
constexpr Count shortest_slice = 8_KiB;
constexpr Count longest_slice = 128_KiB;
static_assert(longest_slice <= Slate::capacity);

Buffer name_of(Place& place) { return Buffer::of_bytes(&place, sizeof place); }

// Each slice begins at the rank of its own number, and is complete at the rank before that.
Task reduce_segment(Call& call, Buffer in, Buffer out, Kernel kernel) {
    const int size = call.size(), rank = call.rank();
    const auto slice_of = [&](const Buffer& whole, int slice) {
        const Count first = whole.count * slice / size;
        return whole.items(first, whole.count * (slice + 1) / size - first);
    };
    const auto ahead = [&](int distance) { return (rank + size + distance) % size; };
    std::vector<Place> places(size);
    Transfers sends(call), receives(call);

    places[rank] = Slate::take(size);
    std::memcpy(Slate::at(places[rank]).data(), slice_of(in, rank).data(), slice_of(in, rank).bytes());
    for (int step = 1; step < size; ++step) {
        const int slice = ahead(-step);
        sends.send(name_of(places[ahead(1 - step)]), ahead(1));
        receives.receive(name_of(places[slice]), ahead(-1));
        co_await receives;
        const Buffer own = slice_of(in, slice);
        std::byte* sum = Slate::at(places[slice]).data();
        kernel(own.data(), sum, sum, own.count);
    }
    for (int step = 1; step < size; ++step) sends.send(name_of(places[ahead(1)]), ahead(step));
    for (int step = 0; step < size; ++step) {
        const int slice = ahead(1 - step);
        if (step > 0) receives.receive(name_of(places[slice]), ahead(-step));
        co_await receives;
        Slate& slate = Slate::at(places[slice]);
        const Buffer result = slice_of(out, slice);
        std::memcpy(result.data(), slate.data(), result.bytes());
        slate.let_go();
    }
    co_await sends;
}

}  // namespace

// Two ranks pass over the data only twice with messages too.
bool suits_slates(const Geometry& geometry, Count bytes) {
    return geometry.shares_memory() && geometry.size() > 2 && bytes >= geometry.size() * shortest_slice;
}

Task allreduce_on_slates(Call& call, Buffer in, Buffer out, Kernel kernel) {
    const Segments segments(out.count, *out.type, call.size() * longest_slice);
    for (Count segment = 0; segment < segments.count(); ++segment)
        co_await reduce_segment(call, segments.of(in, segment), segments.of(out, segment), kernel);
}

}  // namespace tern::coll
