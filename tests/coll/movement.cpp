// The collectives that move data without combining it.
#include "forms.hpp"

using namespace test;

TEST(Barrier, NobodyLeavesBeforeTheLastHasCome) {
    NEEDS_RANKS(2);
    for (int late = 0; late < size; ++late) {
        MPI_Request request;
        if (rank != late) {
            int done = 0;
            MPI_Ibarrier(MPI_COMM_WORLD, &request);
            for (int poll = 0; poll < 10 && !done; ++poll) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
            EXPECT_FALSE(done);
            MPI_Send(nullptr, 0, MPI_INT, late, 0, MPI_COMM_WORLD);
        } else {
            for (int other = 1; other < size; ++other)
                MPI_Recv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            MPI_Ibarrier(MPI_COMM_WORLD, &request);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

// The ranks of a test share one clock.
TEST(Barrier, SeparatesTheTimesBeforeFromTheTimesAfter) {
    const auto now = [] {
        timespec time{};
        clock_gettime(CLOCK_MONOTONIC, &time);
        return std::int64_t{time.tv_sec} * 1000000000 + time.tv_nsec;
    };
    for_each_trial({0}, [&](const Trial& t) {
        const std::int64_t entered = now();
        MPI_Request request = MPI_REQUEST_NULL;
        if (t.form.mode == Form::blocking) MPI_Barrier(t.comm);
        if (t.form.mode == Form::nonblocking) MPI_Ibarrier(t.comm, &request);
        if (t.form.mode == Form::persistent) MPI_Barrier_init(t.comm, MPI_INFO_NULL, &request);
        Ints nothing;
        complete(t.form, request, nothing);
        const std::int64_t left = now();
        std::int64_t last_entered = 0;
        MPI_Allreduce(&entered, &last_entered, 1, MPI_INT64_T, MPI_MAX, t.comm);
        EXPECT_GE(left, last_entered);
    });
}

TEST(Bcast, GivesEveryRankTheRootsData) {
    for_each_trial({0, 1, 300, 5001, 150001}, [](const Trial& t) {
        const Ints expected = t.in.holding(message(1, 2, t.count));
        Ints data = t.is_root() ? expected : t.in.blank(t.count);
        COLLECTIVE(t.form, data, Bcast, bcast, data.data(), t.count, t.in.type, t.root, t.comm);
        EXPECT_SAME(data, t.root == MPI_PROC_NULL ? t.in.blank(t.count) : expected);
    });
}

TEST(Bcast, MatchesSignaturesAndNotTypes) {
    constexpr int count = 200010;
    MPI_Datatype ten, strided;
    MPI_Type_contiguous(10, MPI_INT, &ten);
    MPI_Type_vector(count / 3, 3, 3, MPI_INT, &strided);
    MPI_Type_commit(&ten);
    MPI_Type_commit(&strided);
    Ints data = rank == 0 ? sequence(count) : Ints(count);
    if (rank % 3 == 0) MPI_Bcast(data.data(), count, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank % 3 == 1) MPI_Bcast(data.data(), count / 10, ten, 0, MPI_COMM_WORLD);
    if (rank % 3 == 2) MPI_Bcast(data.data(), 1, strided, 0, MPI_COMM_WORLD);
    EXPECT_SAME(data, sequence(count));
    MPI_Type_free(&ten);
    MPI_Type_free(&strided);
}

TEST(Gather, PutsEachRanksBlockInItsPlace) {
    for_each_trial({0, 3, 300, 20001}, [](const Trial& t) {
        const Blocks blocks = t.blocks([&](int from) { return t.count_of(from); });
        const auto block_of = [&](int from) { return message(from, 0, t.count_of(from)); };
        const Ints mine = t.out.holding(block_of(t.rank));
        const bool in_place = t.in_place && t.is_root();
        Ints all = t.in.blank(blocks.end);
        if (in_place) t.in.put(all, blocks.starts[t.rank], block_of(t.rank));
        const void* from = in_place ? MPI_IN_PLACE : mine.data();
        int* to = t.is_root() ? all.data() : nullptr;
        const MPI_Datatype to_type = t.is_root() ? t.in.type : MPI_DATATYPE_NULL;
        if (t.varying)
            COLLECTIVE(t.form, all, Gatherv, gatherv, from, t.count_of(t.rank), t.out.type, to, Array(blocks.counts),
                       Array(blocks.starts), to_type, t.root, t.comm);
        else
            COLLECTIVE(t.form, all, Gather, gather, from, t.count, t.out.type, to, t.count, to_type, t.root, t.comm);
        if (t.is_root()) {
            EXPECT_SAME(all, blocks.filled(t.in, block_of));
        }
    });
}

TEST(Scatter, GivesEachRankItsBlock) {
    for_each_trial({0, 3, 300, 20001}, [](const Trial& t) {
        const Blocks blocks = t.blocks([&](int to) { return t.count_of(to); });
        const auto block_of = [&](int to) { return message(0, to, t.count_of(to)); };
        const Ints all = t.is_root() ? blocks.filled(t.out, block_of) : Ints();
        const int count = t.count_of(t.rank);
        const bool in_place = t.in_place && t.is_root();
        Ints mine = t.in.blank(count);
        void* to = in_place ? MPI_IN_PLACE : mine.data();
        const MPI_Datatype from_type = t.is_root() ? t.out.type : MPI_DATATYPE_NULL;
        if (t.varying)
            COLLECTIVE(t.form, mine, Scatterv, scatterv, all.data(), Array(blocks.counts), Array(blocks.starts),
                       from_type, to, count, t.in.type, t.root, t.comm);
        else
            COLLECTIVE(t.form, mine, Scatter, scatter, all.data(), count, from_type, to, count, t.in.type, t.root,
                       t.comm);
        EXPECT_SAME(mine, t.serves_root() && !in_place ? t.in.holding(block_of(t.rank)) : t.in.blank(count));
    });
}

TEST(Allgather, GivesEveryRankEveryBlock) {
    for_each_trial({0, 3, 300, 5001, 40001}, [](const Trial& t) {
        const Blocks blocks = t.blocks([&](int from) { return t.count_of(from); });
        const auto block_of = [&](int from) { return message(from, 0, t.count_of(from)); };
        const Ints mine = t.out.holding(block_of(t.rank));
        Ints all = t.in.blank(blocks.end);
        if (t.in_place) t.in.put(all, blocks.starts[t.rank], block_of(t.rank));
        const void* from = t.in_place ? MPI_IN_PLACE : mine.data();
        const MPI_Datatype from_type = t.in_place ? MPI_DATATYPE_NULL : t.out.type;
        if (t.varying)
            COLLECTIVE(t.form, all, Allgatherv, allgatherv, from, t.count_of(t.rank), from_type, all.data(),
                       Array(blocks.counts), Array(blocks.starts), t.in.type, t.comm);
        else
            COLLECTIVE(t.form, all, Allgather, allgather, from, t.count, from_type, all.data(), t.count, t.in.type,
                       t.comm);
        EXPECT_SAME(all, blocks.filled(t.in, block_of));
    });
}

TEST(Alltoall, TransposesTheBlocks) {
    for_each_trial({0, 3, 300, 20001}, [](const Trial& t) {
        const Blocks blocks = t.blocks([&](int peer) { return t.count_between(t.rank, peer); });
        const auto sent = [&](int to) { return message(t.rank, to, blocks.counts[to]); };
        const Ints out = blocks.filled(t.out, sent);
        Ints in = t.in_place ? blocks.filled(t.in, sent) : t.in.blank(blocks.end);
        const void* from = t.in_place ? MPI_IN_PLACE : out.data();
        if (t.varying)
            COLLECTIVE(t.form, in, Alltoallv, alltoallv, from, Array(blocks.counts), Array(blocks.starts), t.out.type,
                       in.data(), Array(blocks.counts), Array(blocks.starts), t.in.type, t.comm);
        else
            COLLECTIVE(t.form, in, Alltoall, alltoall, from, t.count, t.out.type, in.data(), t.count, t.in.type,
                       t.comm);
        EXPECT_SAME(in, blocks.filled(t.in, [&](int peer) { return message(peer, t.rank, blocks.counts[peer]); }));
    });
}

TEST(Alltoall, SwapsBlocksInPlaceThatOutgrowTheScratchMemory) {
    const int count = rank < 2 ? 400001 : 0;
    Ints counts(size), starts(size), data = message(rank, 0, count);
    if (rank < 2 && size > 1) counts[1 - rank] = count;
    MPI_Alltoallv(MPI_IN_PLACE, nullptr, nullptr, MPI_DATATYPE_NULL, data.data(), counts.data(), starts.data(), MPI_INT,
                  MPI_COMM_WORLD);
    EXPECT_SAME(data, message(size > 1 ? 1 - rank : 0, 0, count));
}

TEST(Alltoallw, TakesATypeForEachPeer) {
    for_each_trial({0, 5, 5001}, [](const Trial& t) {
        const Spacing dense(0), sparse(1);
        const auto spacing_for = [&](int peer) -> const Spacing& { return (peer + t.seed) % 2 ? dense : sparse; };
        Ints counts, offsets, out, expected;
        std::vector<MPI_Datatype> types;
        for (int peer = 0; peer < t.peers; ++peer) {
            counts.push_back(t.count_between(t.rank, peer));
            offsets.push_back(static_cast<int>(out.size() * sizeof(int)));
            types.push_back(spacing_for(peer).type);
            const Ints sent = spacing_for(peer).holding(message(t.rank, peer, counts[peer]));
            const Ints received = spacing_for(peer).holding(message(peer, t.rank, counts[peer]));
            out.insert(out.end(), sent.begin(), sent.end());
            expected.insert(expected.end(), received.begin(), received.end());
        }
        Ints in = t.in_place ? out : Ints(out.size(), untouched);
        COLLECTIVE(t.form, in, Alltoallw, alltoallw, t.in_place ? MPI_IN_PLACE : out.data(), Array(counts),
                   Array(offsets), types.data(), in.data(), Array(counts), Array(offsets), types.data(), t.comm);
        EXPECT_SAME(in, expected);
    });
}
