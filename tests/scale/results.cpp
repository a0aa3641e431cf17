// Every collective leaves the right words, on clusters and at sizes that take each of its algorithms.
#include <gtest/gtest.h>

#include <random>

#include "calls.hpp"

using namespace scale;
using enum Cluster::Layout;
using tern::operator""_KiB;
using tern::operator""_MiB;

namespace {

constexpr Kind kinds[] = {Kind::barrier,   Kind::bcast,      Kind::gather,         Kind::scatter,
                          Kind::allgather, Kind::allgatherv, Kind::alltoall,       Kind::reduce,
                          Kind::allreduce, Kind::scan,       Kind::reduce_scatter, Kind::reduce_scatter_block,
                          Kind::exscan};

bool reduces(Kind kind) { return (kind >= Kind::reduce && kind <= Kind::exscan) || kind == Kind::reduce_scatter; }

bool has_blocks_on_every_rank(Kind kind) {
    return kind == Kind::allgather || kind == Kind::allgatherv || kind == Kind::alltoall ||
           kind == Kind::reduce_scatter || kind == Kind::reduce_scatter_block;
}

void expect_right(const Cluster& cluster, const Call& call) {
    try {
        check(cluster, call);
    } catch (const std::exception& error) {
        FAIL() << error.what() << ": " << name_of(call.kind) << " of " << call.bytes << " bytes, root " << call.root
               << ", commutes " << call.commutes << ", in place " << call.in_place << ", gaps " << call.has_gaps
               << ", on " << cluster.size() << " ranks " << cluster.placement.to_string().substr(0, 200);
    }
}

Cluster random_cluster(std::mt19937& random) {
    constexpr int ranks_each[] = {1, 2, 3, 5, 8, 19, 33, 70};
    const int each = ranks_each[random() % std::size(ranks_each)];
    const int nodes = 1 + static_cast<int>(random() % (each > 8 ? 4 : random() % 4 == 0 ? 70 / each : 9));
    Cluster cluster(nodes, each, static_cast<Cluster::Layout>(random() % 4));
    if (random() % 8 == 0) {  // a last node that is nearly empty
        std::vector<int> node_of(nodes * each + 1 + random() % 3);
        for (int rank = 0; rank < std::ssize(node_of); ++rank) node_of[rank] = rank / each;
        cluster = Cluster(node_of);
    }
    cluster.alternates_sockets = random() % 3 == 0;
    cluster.is_crowded = random() % 6 == 0;
    return cluster;
}

}  // namespace

TEST(Results, OfRandomCallsOnRandomClusters) {
    for (int seed = 0; seed < 1300 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        const Cluster cluster = random_cluster(random);
        const Kind kind = kinds[seed % std::size(kinds)];
        const Count most_words = 8_MiB / cluster.size() / (has_blocks_on_every_rank(kind) ? cluster.size() : 1);
        const Count words = std::min(most_words, 1_MiB) >> (random() % 3 == 0 ? random() % 3 : random() % 16);
        expect_right(
            cluster,
            {.kind = kind,
             .bytes = kind == Kind::barrier ? 0 : 4 * (1 + words - static_cast<Count>(random() % (words / 2 + 1))),
             .root = static_cast<int>(random() % cluster.size()),
             .commutes = random() % 4 != 0,
             .in_place = random() % 3 == 0,
             .has_gaps = !reduces(kind) && random() % 3 == 0});
    }
}

TEST(Results, OnTwoThousandRanks) {
    for (const Cluster& cluster : {Cluster(16, 128), Cluster(15, 128, round_robin), Cluster(21, 128, uneven)})
        for (const Kind kind : kinds)
            expect_right(cluster, {.kind = kind, .bytes = kind == Kind::barrier ? 0 : 8, .root = 777});
}

TEST(Results, OfLongBroadcastsOnSmallNodes) {
    for (const Cluster& cluster : {Cluster(2, 2), Cluster(5, 3, uneven), Cluster(6, 4, round_robin)})
        for (const bool has_gaps : {false, true})
            expect_right(cluster, {.kind = Kind::bcast, .bytes = 1_MiB + 20, .root = 3, .has_gaps = has_gaps});
}

TEST(Results, OfLongDataOnFullNodes) {
    for (const Cluster& cluster : {Cluster(3, 128, shuffled), Cluster(1, 128)}) {
        for (const Kind kind : {Kind::bcast, Kind::reduce, Kind::allreduce})
            expect_right(cluster, {.kind = kind, .bytes = 600_KiB + 4, .root = 77, .in_place = true});
        for (const Kind kind : {Kind::allgather, Kind::reduce_scatter, Kind::gather, Kind::scatter})
            expect_right(cluster, {.kind = kind, .bytes = 8_KiB - 4, .root = 77, .in_place = true});
    }
}
