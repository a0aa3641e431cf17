// Collectives of random lengths and roots, in all three forms.
#include "round.hpp"

namespace soak {
namespace {

struct Collective {
    enum class Form { blocking, nonblocking, persistent };

    // Tells whether it succeeded.
    template <class... Arguments>
    bool call(auto blocking, auto starting, auto preparing, Arguments... arguments) const {
        if (form == Form::blocking) return round.succeeded(blocking(arguments..., round.comm));
        MPI_Request request = MPI_REQUEST_NULL;
        const bool has_begun = form == Form::nonblocking
                                   ? round.succeeded(starting(arguments..., round.comm, &request))
                                   : round.succeeded(preparing(arguments..., round.comm, MPI_INFO_NULL, &request)) &&
                                         round.succeeded(MPI_Start(&request));
        const bool has_succeeded = has_begun && round.succeeded(MPI_Wait(&request, MPI_STATUS_IGNORE));
        if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
        return has_succeeded;
    }

    Word key_of(int from, int to = 0) const { return scramble(key + from * round.size + to); }

    // The sum of the first `ranks` ranks' payloads, from their word `first` on.
    void expect_sums(const char* what, const Words& sums, int ranks, int first = 0) const {
        Word keys = 0;
        for (int rank = 0; rank < ranks; ++rank) keys += key_of(rank);
        for (int index = 0; index < count; ++index) expect(what, sums[index], keys + ranks * word_of(0, first + index));
    }

    void barrier() const { call(MPI_Barrier, MPI_Ibarrier, MPI_Barrier_init); }

    void bcast() const {
        Words words = round.rank == root ? payload(key, count) : Words(count);
        if (!call(MPI_Bcast, MPI_Ibcast, MPI_Bcast_init, words.data(), count, MPI_UINT64_T, root)) return;
        expect_payload("bcast", words.data(), key, count);
    }

    void allreduce() const {
        Words words = payload(key_of(round.rank), count);
        if (!call(MPI_Allreduce, MPI_Iallreduce, MPI_Allreduce_init, MPI_IN_PLACE, words.data(), count, MPI_UINT64_T,
                  MPI_SUM))
            return;
        expect_sums("allreduce", words, round.size);
    }

    void reduce() const {
        Words own = payload(key_of(round.rank), count), sums(count);
        if (!call(MPI_Reduce, MPI_Ireduce, MPI_Reduce_init, own.data(), sums.data(), count, MPI_UINT64_T, MPI_SUM,
                  root))
            return;
        if (round.rank == root) expect_sums("reduce", sums, round.size);
    }

    void scan() const {
        Words own = payload(key_of(round.rank), count), sums(count);
        if (!call(MPI_Scan, MPI_Iscan, MPI_Scan_init, own.data(), sums.data(), count, MPI_UINT64_T, MPI_SUM)) return;
        expect_sums("scan", sums, round.rank + 1);
    }

    void reduce_scatter() const {
        Words own = payload(key_of(round.rank), count * round.size), sums(count);
        if (!call(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, MPI_Reduce_scatter_block_init, own.data(),
                  sums.data(), count, MPI_UINT64_T, MPI_SUM))
            return;
        expect_sums("reduce_scatter", sums, round.size, count * round.rank);
    }

    void allgather() const {
        Words own = payload(key_of(round.rank), count), all(count * round.size);
        if (!call(MPI_Allgather, MPI_Iallgather, MPI_Allgather_init, own.data(), count, MPI_UINT64_T, all.data(), count,
                  MPI_UINT64_T))
            return;
        for (int rank = 0; rank < round.size; ++rank)
            expect_payload("allgather", all.data() + rank * count, key_of(rank), count);
    }

    void alltoall() const {
        Words out, in(count * round.size);
        for (int rank = 0; rank < round.size; ++rank)
            for (const Word word : payload(key_of(round.rank, rank), count)) out.push_back(word);
        if (!call(MPI_Alltoall, MPI_Ialltoall, MPI_Alltoall_init, out.data(), count, MPI_UINT64_T, in.data(), count,
                  MPI_UINT64_T))
            return;
        for (int rank = 0; rank < round.size; ++rank)
            expect_payload("alltoall", in.data() + rank * count, key_of(rank, round.rank), count);
    }

    void gather_and_scatter() const {
        Words own = payload(key_of(round.rank), count), all(count * round.size), back(count);
        if (!call(MPI_Gather, MPI_Igather, MPI_Gather_init, own.data(), count, MPI_UINT64_T, all.data(), count,
                  MPI_UINT64_T, root))
            return;
        for (int rank = 0; rank < round.size && round.rank == root; ++rank)
            expect_payload("gather", all.data() + rank * count, key_of(rank), count);
        if (!call(MPI_Scatter, MPI_Iscatter, MPI_Scatter_init, all.data(), count, MPI_UINT64_T, back.data(), count,
                  MPI_UINT64_T, root))
            return;
        expect_payload("scatter", back.data(), key_of(round.rank), count);
    }

    Round& round;
    Word key = round.draw();
    int count = round.length(15);
    int root = round.below(round.size);
    Form form = round.one_in(2) ? Form::blocking : round.one_in(4) ? Form::persistent : Form::nonblocking;
};

}  // namespace

void run_collective(Round& round) {
    constexpr void (Collective::*kinds[])()
        const = {&Collective::barrier,   &Collective::bcast,    &Collective::allreduce,
                 &Collective::reduce,    &Collective::scan,     &Collective::reduce_scatter,
                 &Collective::allgather, &Collective::alltoall, &Collective::gather_and_scatter};
    for (int calls = 1 + round.below(6); calls > 0; --calls) {
        const Collective collective{round};
        (collective.*kinds[round.below(std::size(kinds))])();
    }
}

}  // namespace soak
