// Collectives of random lengths and roots, blocking or not.
#include "round.hpp"

namespace soak {
namespace {

struct Collective {
    template <class Blocking, class Starting, class... Arguments>
    void call(Blocking blocking, Starting starting, Arguments... arguments) const {
        MPI_Request request = MPI_REQUEST_NULL;
        blocks ? blocking(arguments..., round.comm) : starting(arguments..., round.comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }

    Word key_of(int from, int to = 0) const { return scramble(key + from * round.size + to); }

    // The sum of the first `ranks` ranks' payloads, from their word `first` on.
    void expect_sums(const char* what, const Words& sums, int ranks, int first = 0) const {
        Word keys = 0;
        for (int rank = 0; rank < ranks; ++rank) keys += key_of(rank);
        for (int index = 0; index < count; ++index) expect(what, sums[index], keys + ranks * word_of(0, first + index));
    }

    void bcast() const {
        Words words = round.rank == root ? payload(key, count) : Words(count);
        call(MPI_Bcast, MPI_Ibcast, words.data(), count, MPI_UINT64_T, root);
        expect_payload("bcast", words.data(), key, count);
    }

    void allreduce() const {
        Words words = payload(key_of(round.rank), count);
        call(MPI_Allreduce, MPI_Iallreduce, MPI_IN_PLACE, words.data(), count, MPI_UINT64_T, MPI_SUM);
        expect_sums("allreduce", words, round.size);
    }

    void reduce() const {
        Words own = payload(key_of(round.rank), count), sums(count);
        call(MPI_Reduce, MPI_Ireduce, own.data(), sums.data(), count, MPI_UINT64_T, MPI_SUM, root);
        if (round.rank == root) expect_sums("reduce", sums, round.size);
    }

    void scan() const {
        Words own = payload(key_of(round.rank), count), sums(count);
        call(MPI_Scan, MPI_Iscan, own.data(), sums.data(), count, MPI_UINT64_T, MPI_SUM);
        expect_sums("scan", sums, round.rank + 1);
    }

    void reduce_scatter() const {
        Words own = payload(key_of(round.rank), count * round.size), sums(count);
        call(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, own.data(), sums.data(), count, MPI_UINT64_T,
             MPI_SUM);
        expect_sums("reduce_scatter", sums, round.size, count * round.rank);
    }

    void allgather() const {
        Words own = payload(key_of(round.rank), count), all(count * round.size);
        call(MPI_Allgather, MPI_Iallgather, own.data(), count, MPI_UINT64_T, all.data(), count, MPI_UINT64_T);
        for (int rank = 0; rank < round.size; ++rank)
            expect_payload("allgather", all.data() + rank * count, key_of(rank), count);
    }

    void alltoall() const {
        Words out, in(count * round.size);
        for (int rank = 0; rank < round.size; ++rank)
            for (const Word word : payload(key_of(round.rank, rank), count)) out.push_back(word);
        call(MPI_Alltoall, MPI_Ialltoall, out.data(), count, MPI_UINT64_T, in.data(), count, MPI_UINT64_T);
        for (int rank = 0; rank < round.size; ++rank)
            expect_payload("alltoall", in.data() + rank * count, key_of(rank, round.rank), count);
    }

    void gather_and_scatter() const {
        Words own = payload(key_of(round.rank), count), all(count * round.size), back(count);
        call(MPI_Gather, MPI_Igather, own.data(), count, MPI_UINT64_T, all.data(), count, MPI_UINT64_T, root);
        for (int rank = 0; rank < round.size && round.rank == root; ++rank)
            expect_payload("gather", all.data() + rank * count, key_of(rank), count);
        call(MPI_Scatter, MPI_Iscatter, all.data(), count, MPI_UINT64_T, back.data(), count, MPI_UINT64_T, root);
        expect_payload("scatter", back.data(), key_of(round.rank), count);
    }

    Round& round;
    Word key = round.draw();
    int count = round.length(15);
    int root = round.below(round.size);
    bool blocks = round.one_in(2);
};

}  // namespace

void run_collective(Round& round) {
    constexpr void (Collective::*kinds[])() const = {
        &Collective::bcast,          &Collective::allreduce, &Collective::reduce,   &Collective::scan,
        &Collective::reduce_scatter, &Collective::allgather, &Collective::alltoall, &Collective::gather_and_scatter};
    for (int calls = 1 + round.below(6); calls > 0; --calls) {
        const Collective collective{round};
        (collective.*kinds[round.below(std::size(kinds))])();
    }
}

}  // namespace soak
