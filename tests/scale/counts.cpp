// The counts of each collective against formulas. docs/collectives.md applies those to sizes that are too large to run.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>

#include "calls.hpp"

using namespace scale;
using enum Cluster::Layout;
using tern::operator""_KiB;
using tern::operator""_MiB;

namespace {

constexpr int full_node = 128, most_remote_peers = 64;

int ceiling_log(int value, int base) { return value <= 1 ? 0 : 1 + ceiling_log((value - 1) / base + 1, base); }
int tree_depth(int members, int fanout) {
    return members <= 1 ? 0 : 1 + tree_depth((members - 2) / fanout + 1, fanout);
}

// Into the node that needs most. The root is rank 0.
Count least_bytes_in(const Cluster& cluster, const Call& call) {
    const tern::launch::Placement& placement = cluster.placement;
    const Count nodes = placement.machine_count(), size = cluster.size();
    Count most_pairs = 0;
    for (int node = 0; node < nodes; ++node)
        most_pairs = std::max(most_pairs, placement.ranks_on(node) * (size - placement.ranks_on(node)));
    switch (call.kind) {
        case Kind::allreduce: return 2 * call.bytes * (nodes - 1) / nodes;
        case Kind::gather: return call.bytes * (size - placement.ranks_on(placement.machine_of(0)));
        case Kind::scatter: return call.bytes * placement.most_ranks();
        case Kind::allgather: return call.bytes * (size - placement.fewest_ranks());
        case Kind::reduce_scatter_block: return call.bytes * size * (nodes - 1) / nodes;
        case Kind::alltoall: return call.bytes * most_pairs;
        default: return call.bytes;
    }
}

// For a few bytes. A full node has three levels, which a rank goes through in one step each.
int most_steps(Kind kind, int nodes) {
    switch (kind) {
        case Kind::bcast:
        case Kind::reduce: return 3 + tree_depth(nodes, 4);
        case Kind::gather:
        case Kind::scatter: return 3 + tree_depth(nodes, 8);
        case Kind::scan: return 2 * (5 + tree_depth(nodes, 4));
        case Kind::alltoall: return 2 + std::max(ceiling_log(nodes, 8), 1);
        case Kind::allgather: return 10 + ceiling_log(nodes, 4);
        default: return 8 + ceiling_log(nodes, 3);
    }
}

// At any size, but for long gathers, scatters and alltoalls.
int most_peers(Kind kind, int nodes) {
    switch (kind) {
        case Kind::bcast: return 8;
        case Kind::reduce:
        case Kind::scan: return 5;
        case Kind::gather:
        case Kind::scatter: return 16;
        case Kind::alltoall: return most_remote_peers;
        case Kind::allgather: return 6 * ceiling_log(nodes, 4);
        default: return 4 * ceiling_log(nodes, 2);
    }
}

std::string text_of(const Cluster& cluster, const Call& call) {
    return name_of(call.kind) + " of " + std::to_string(call.bytes) + " bytes on " + std::to_string(cluster.size()) +
           " ranks " + cluster.placement.to_string().substr(0, 80);
}

// `step` leads to the other side.
struct Threshold {
    Kind kind;
    Count bytes;
    int step = 4;
};

void expect_no_jumps(const Cluster& cluster, const std::vector<Threshold>& thresholds) {
    for (const auto [kind, bytes, step] : thresholds) {
        const Call call{kind, bytes};
        const Counts here = count(cluster, call), there = count(cluster, {kind, bytes + step});
        SCOPED_TRACE(text_of(cluster, call));
        EXPECT_NE(std::tie(here.steps, here.messages_into_node, here.messages_across_sockets),
                  std::tie(there.steps, there.messages_into_node, there.messages_across_sockets))
            << "the algorithm does not change here";
        const auto [faster, slower] = std::minmax(here.microseconds, there.microseconds);
        EXPECT_LE(slower / faster, 1.5) << here.microseconds << " us, then " << there.microseconds;
        const bool may_talk_to_all = kind == Kind::gather || kind == Kind::scatter || kind == Kind::alltoall;
        for (const Counts& counts : {here, there})
            EXPECT_TRUE(may_talk_to_all || counts.remote_peers <= most_peers(kind, cluster.placement.machine_count()));
    }
}

}  // namespace

TEST(Counts, LongDataEntersEachNodeOnce) {
    for (const Cluster& cluster : {Cluster(2, full_node), Cluster(3, full_node, round_robin),
                                   Cluster(4, full_node, uneven), Cluster(11, 32), Cluster(13, 24, shuffled)}) {
        for (const Call& call : std::vector<Call>{{Kind::bcast, 1_MiB},
                                                  {Kind::reduce, 1_MiB},
                                                  {Kind::allreduce, 1_MiB},
                                                  {Kind::gather, 128_KiB},
                                                  {Kind::scatter, 128_KiB},
                                                  {Kind::allgather, 2_KiB},
                                                  {Kind::alltoall, 2_KiB},
                                                  {Kind::reduce_scatter_block, 6_KiB},
                                                  {Kind::scan, 256_KiB}}) {
            if (call.kind == Kind::scan && !cluster.placement.is_consecutive()) continue;
            SCOPED_TRACE(text_of(cluster, call));
            const Counts counts = count(cluster, call);
            const bool is_even = cluster.placement.fewest_ranks() == cluster.placement.most_ranks();
            const double excess =
                static_cast<double>(counts.bytes_into_node) / static_cast<double>(least_bytes_in(cluster, call));
            EXPECT_GE(excess, is_even ? 1 : 0.8);
            EXPECT_LE(excess, is_even ? 1.001 : 1.25);
        }
    }
}

TEST(Counts, ShortDataTakesLogarithmicSteps) {
    for (const Cluster& cluster : {Cluster(1, full_node), Cluster(2, full_node), Cluster(6, full_node, round_robin),
                                   Cluster(11, full_node, uneven), Cluster(23, full_node)}) {
        const int nodes = cluster.placement.machine_count();
        for (const Kind kind : {Kind::barrier, Kind::bcast, Kind::reduce, Kind::allreduce, Kind::gather, Kind::scatter,
                                Kind::allgather, Kind::alltoall, Kind::scan}) {
            if (kind == Kind::alltoall && nodes > 11) continue;
            const Call call{kind, kind == Kind::barrier ? 0 : 4};
            SCOPED_TRACE(text_of(cluster, call));
            const Counts counts = count(cluster, call);
            EXPECT_LE(counts.steps, most_steps(kind, nodes));
            EXPECT_LE(counts.remote_peers, most_peers(kind, nodes));
        }
    }
}

TEST(Counts, HoldOnAHundredThousandRanks) {
    for (const Cluster& cluster : {Cluster(781, full_node), Cluster(10'000, 4, uneven)}) {
        const int nodes = cluster.placement.machine_count();
        for (const Kind kind : {Kind::allreduce, Kind::bcast, Kind::gather}) {
            const Counts counts = count(cluster, {kind, 4, 0});
            EXPECT_LE(counts.steps, most_steps(kind, nodes)) << name_of(kind);
            EXPECT_LE(counts.remote_peers, most_peers(kind, nodes)) << name_of(kind);
        }
    }
}

TEST(Counts, PeersStayFewOnManyNodes) {
    const Cluster cluster(301, 2);
    for (const Call& call : std::vector<Call>{{Kind::bcast, 256_KiB},
                                              {Kind::reduce, 256_KiB},
                                              {Kind::allreduce, 256_KiB},
                                              {Kind::allgather, 1_KiB},
                                              {Kind::reduce_scatter_block, 32_KiB},
                                              {Kind::scan, 128_KiB},
                                              {Kind::gather, 64_KiB},
                                              {Kind::scatter, 64_KiB},
                                              {Kind::alltoall, 256}})
        EXPECT_LE(count(cluster, call).remote_peers, most_peers(call.kind, 301)) << name_of(call.kind);
    for (const Kind kind : {Kind::allreduce, Kind::allgather}) EXPECT_LE(most_peers(kind, 10'000), most_remote_peers);
}

TEST(Counts, ShortDataCrossesBetweenSocketsOnce) {
    for (const bool alternates : {false, true}) {
        Cluster cluster(3, full_node, round_robin);
        cluster.alternates_sockets = alternates;
        EXPECT_EQ(count(cluster, {Kind::bcast, 8, 200}).messages_across_sockets, 1);
        EXPECT_EQ(count(cluster, {Kind::reduce, 8, 200}).messages_across_sockets, 1);
        EXPECT_EQ(count(cluster, {Kind::allreduce, 8}).messages_across_sockets, 2);
        // The sums go round the ring, and the leaders in the other socket read theirs.
        EXPECT_LE(count(cluster, {Kind::reduce, 1_MiB}).bytes_across_sockets, 3_MiB + 512_KiB);
    }
    EXPECT_EQ(count(Cluster(3, full_node), {Kind::gather, 8, 200}).messages_across_sockets, 1);
}

TEST(Counts, NoRankHoldsMuchOfAGatherOrScatter) {
    for (const Cluster& cluster : {Cluster(40, full_node), Cluster(20, full_node, round_robin)}) {
        for (const Kind kind : {Kind::gather, Kind::scatter})
            for (const Count bytes : {4_KiB, 64_KiB})
                EXPECT_LE(count(cluster, {kind, bytes}).memory, 2_MiB) << text_of(cluster, {kind, bytes});
    }
}

// No rank passes over the data much more often than on one node, and the network works meanwhile.
TEST(Counts, SeveralNodesAddLittleToALongReductionOrBroadcast) {
    for (const Kind kind : {Kind::allreduce, Kind::reduce, Kind::bcast}) {
        const Counts one = count(Cluster(1, full_node), {kind, 4_MiB}),
                     five = count(Cluster(5, full_node), {kind, 4_MiB});
        EXPECT_LE(five.bytes_copied, one.bytes_copied * 5 / 4) << name_of(kind);
        EXPECT_LE(five.microseconds, one.microseconds * 1.6) << name_of(kind);
    }
}

TEST(Thresholds, OnOneNode) {
    expect_no_jumps(Cluster(1, full_node), {{Kind::bcast, 1_KiB},
                                            {Kind::allreduce, 512},
                                            {Kind::allreduce, 256_KiB, -4},
                                            {Kind::reduce, 16_KiB},
                                            {Kind::reduce, 64_KiB, -4},
                                            {Kind::gather, 512},
                                            {Kind::scatter, 512},
                                            {Kind::allgather, 256, -4},
                                            {Kind::alltoall, 64},
                                            {Kind::reduce_scatter_block, 512, -4},
                                            {Kind::scan, 1_KiB},
                                            {Kind::scan, 2_MiB, -4}});
}

TEST(Thresholds, OnSeveralNodes) {
    for (const Cluster& cluster : {Cluster(2, full_node), Cluster(5, full_node, round_robin),
                                   Cluster(9, full_node, uneven), Cluster(20, full_node)}) {
        const tern::launch::Placement& placement = cluster.placement;
        const Count nodes = placement.machine_count(), depth = std::bit_width(static_cast<unsigned>(nodes));
        const Count bundled = placement.is_consecutive() ? 64_KiB : 4_KiB;
        const Count by_machine = (placement.most_ranks() * 4_KiB * nodes / cluster.size() + 3) / 4 * 4;
        std::vector<Threshold> thresholds{{Kind::bcast, 2_KiB + 512 * depth},
                                          {Kind::allreduce, 512 + 128 * depth},
                                          {Kind::allreduce, 12_KiB, -4},
                                          {Kind::reduce, 12_KiB, -4},
                                          {Kind::gather, bundled}};
        if (nodes > 2) thresholds.push_back({Kind::scatter, bundled});
        if (nodes < 10) thresholds.push_back({Kind::reduce_scatter_block, by_machine, -4});
        if (nodes < 6) thresholds.push_back({Kind::alltoall, 1_KiB});
        if (placement.is_consecutive()) thresholds.push_back({Kind::scan, 1_KiB});
        if (placement.is_consecutive() && nodes > 3) thresholds.push_back({Kind::scan, nodes * 16_KiB, -4});
        expect_no_jumps(cluster, thresholds);
    }
}
