// A member is concerned with the shares from its own on, round the team. Each step of the allgather multiplies their
// number by the radix, and the reduction is its mirror image.
#include "coll/shares.hpp"

#include "coll/bundle.hpp"
#include "coll/combine.hpp"
#include "coll/patterns.hpp"

namespace tern::coll {
namespace {

// The shares of `count` members are two runs of bytes if they pass the end of the team.
template <class Visit>
void for_each_run(const Team& team, const Shares& shares, int first, int count, Visit visit) {
    const int end = std::min(first + count, team.size());
    visit(part_of(shares.bytes, {shares.offset_of(first), shares.offset_of(end)}));
    if (end < first + count) visit(part_of(shares.bytes, {shares.offset_of(0), shares.offset_of(first + count - end)}));
}

// The number of shares that grows to the whole team in `steps` steps.
int shares_before(int steps, int members, int radix) {
    for (; steps > 0; --steps) members = (members - 1) / radix + 1;
    return members;
}

}  // namespace

Task allgather_shares(Call& call, const Team& team, const Shares& shares, int radix) {
    const int size = team.size(), own = team.own_member();
    int steps = 0;
    while (shares_before(steps, size, radix) > 1) ++steps;
    Transfers transfers(call);
    for (; steps > 0; --steps) {
        const int held = shares_before(steps, size, radix), wanted = shares_before(steps - 1, size, radix);
        for (int distance = held; distance < wanted; distance += held) {
            const int count = std::min(held, wanted - distance), source = wrapped(own + distance, size);
            const int target = team.rank_of(wrapped(own - distance, size));
            for_each_run(team, shares, own, count, [&](const Buffer& run) { transfers.send(run, target); });
            for_each_run(team, shares, source, count,
                         [&](const Buffer& run) { transfers.receive(run, team.rank_of(source)); });
        }
        co_await transfers;
    }
}

Task reduce_shares(Call& call, const Team& team, const Shares& shares, Kernel kernel, Datatype& type) {
    const int size = team.size(), own = team.own_member();
    CombiningSink sinks[2];
    Transfers transfers(call);
    for (int held = size; held > 1; held = shares_before(1, held, 2)) {
        const int kept = shares_before(1, held, 2), target = wrapped(own + kept, size);
        CombiningSink* sink = sinks;
        for_each_run(team, shares, own, held - kept, [&](const Buffer& run) {
            const Buffer sum = as_items(run, type);
            *sink = {kernel, CombiningSink::Incoming::left, sum, sum};
            transfers.receive(sum, team.rank_of(wrapped(own - kept, size)), sink++);
        });
        for_each_run(team, shares, target, held - kept,
                     [&](const Buffer& run) { transfers.send(run, team.rank_of(target)); });
        co_await transfers;
    }
}

}  // namespace tern::coll
