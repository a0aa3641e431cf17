// The collectives, blocking and nonblocking. The size is that of one rank's block, and roots take turns.
#include "payload.hpp"

// Makes the call in the form that `state` asks for.
#define CALL(state, blocking, nonblocking, ...) \
    ((state).waits_later ? (state).wait(nonblocking(__VA_ARGS__, &(state).request)) : (void)blocking(__VA_ARGS__))

namespace bench {
namespace {

// How many blocks a rank sends or receives.
enum class Width { one, two, all };

Size blocks_in(Width width) { return width == Width::all ? ranks : width == Width::two ? 2 : 1; }

struct State;

struct Pattern {
    const char* name;
    Width out;
    Width in;
    void (*step)(State&);
    Sizes sizes{};
};

struct State : Trial {
    State(Size size, const Pattern& pattern, bool nonblocking)
        : size(size),
          extent(size, std::max(ranks, 2)),
          out(size, blocks_in(pattern.out)),
          in(size, blocks_in(pattern.in)),
          counts(std::max(ranks, 2), extent.count),
          types(counts.size(), extent.type),
          waits_later(nonblocking),
          run(pattern.step) {
        for (int i = 0; i < static_cast<int>(counts.size()); ++i) {
            starts.push_back(i * extent.count);
            addresses.push_back(i * size);
        }
        const int periodic = 1;
        if (pattern.in == Width::two) MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &periodic, 0, &comm);
    }
    ~State() override {
        if (comm != MPI_COMM_WORLD) MPI_Comm_free(&comm);
    }

    void step(std::uint64_t next_round) override {
        round = next_round;
        root = root + 1 == ranks ? 0 : root + 1;
        run(*this);
    }

    void wait(int /*started*/) { MPI_Wait(&request, MPI_STATUS_IGNORE); }

    void stamp_each() const {
        for (int to = 0; to < ranks; ++to) out.stamp(to, round + rank + 3 * to);
    }
    // `block` is the one that each sender stamped for us.
    void check_each(int block) const {
        for (int from = 0; from < ranks; ++from) in.check(from, round + from + 3 * block);
    }

    // Each rank contributes number() + rank.
    double number() const { return static_cast<double>(round % 1024); }
    double sum_below(int count) const { return count * number() + count * (count - 1.0) / 2; }

    Size size;
    Extent extent;
    Blocks out;
    Blocks in;
    std::vector<int> counts;
    std::vector<int> starts;
    std::vector<MPI_Aint> addresses;
    std::vector<MPI_Datatype> types;
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_Request request = MPI_REQUEST_NULL;
    std::uint64_t round = 0;
    int root = 0;
    bool waits_later;
    void (*run)(State&);
};

#define ONE(blocks) s.blocks[0], s.extent.count, s.extent.type
#define EACH(blocks) s.blocks[0], s.counts.data(), s.starts.data(), s.extent.type
#define SUM s.out[0], s.in[0], count_of_doubles(s.size), MPI_DOUBLE, MPI_SUM

void barrier(State& s) { CALL(s, MPI_Barrier, MPI_Ibarrier, s.comm); }

void bcast(State& s) {
    if (rank == s.root) s.in.stamp(0, s.round);
    CALL(s, MPI_Bcast, MPI_Ibcast, ONE(in), s.root, s.comm);
    s.in.check(0, s.round);
}

template <bool varying>
void gather(State& s) {
    s.out.stamp(0, s.round + rank);
    varying ? CALL(s, MPI_Gatherv, MPI_Igatherv, ONE(out), EACH(in), s.root, s.comm)
            : CALL(s, MPI_Gather, MPI_Igather, ONE(out), ONE(in), s.root, s.comm);
    if (rank == s.root) s.check_each(0);
}

template <bool varying>
void scatter(State& s) {
    if (rank == s.root) s.stamp_each();
    varying ? CALL(s, MPI_Scatterv, MPI_Iscatterv, EACH(out), ONE(in), s.root, s.comm)
            : CALL(s, MPI_Scatter, MPI_Iscatter, ONE(out), ONE(in), s.root, s.comm);
    s.in.check(0, s.round + s.root + 3 * rank);
}

template <bool varying>
void allgather(State& s) {
    s.out.stamp(0, s.round + rank);
    varying ? CALL(s, MPI_Allgatherv, MPI_Iallgatherv, ONE(out), EACH(in), s.comm)
            : CALL(s, MPI_Allgather, MPI_Iallgather, ONE(out), ONE(in), s.comm);
    s.check_each(0);
}

template <bool varying>
void alltoall(State& s) {
    s.stamp_each();
    varying ? CALL(s, MPI_Alltoallv, MPI_Ialltoallv, EACH(out), EACH(in), s.comm)
            : CALL(s, MPI_Alltoall, MPI_Ialltoall, ONE(out), ONE(in), s.comm);
    s.check_each(rank);
}

void alltoallw(State& s) {
    if (s.extent.type != MPI_BYTE)
        throw Refusal("MPI_Alltoallw's displacements, which are ints, cannot span these blocks");
    s.stamp_each();
    CALL(s, MPI_Alltoallw, MPI_Ialltoallw, s.out[0], s.counts.data(), s.starts.data(), s.types.data(), s.in[0],
         s.counts.data(), s.starts.data(), s.types.data(), s.comm);
    s.check_each(rank);
}

void reduce(State& s) {
    s.out.stamp_numbers(0, s.number() + rank);
    CALL(s, MPI_Reduce, MPI_Ireduce, SUM, s.root, s.comm);
    if (rank == s.root) s.in.check_numbers(0, s.sum_below(ranks));
}

void allreduce(State& s) {
    s.out.stamp_numbers(0, s.number() + rank);
    CALL(s, MPI_Allreduce, MPI_Iallreduce, SUM, s.comm);
    s.in.check_numbers(0, s.sum_below(ranks));
}

template <bool exclusive>
void scan(State& s) {
    s.out.stamp_numbers(0, s.number() + rank);
    exclusive ? CALL(s, MPI_Exscan, MPI_Iexscan, SUM, s.comm) : CALL(s, MPI_Scan, MPI_Iscan, SUM, s.comm);
    if (rank > 0 || !exclusive) s.in.check_numbers(0, s.sum_below(rank + !exclusive));
}

template <bool varying>
void reduce_scatter(State& s) {
    for (int to = 0; to < ranks; ++to) s.out.stamp_numbers(to, s.number() + rank);
    s.counts.assign(ranks, count_of_doubles(s.size));
    varying ? CALL(s, MPI_Reduce_scatter, MPI_Ireduce_scatter, s.out[0], s.in[0], s.counts.data(), MPI_DOUBLE, MPI_SUM,
                   s.comm)
            : CALL(s, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, SUM, s.comm);
    s.in.check_numbers(0, s.sum_below(ranks));
}

enum class Neighbourly { allgather, allgatherv, alltoall, alltoallv, alltoallw };

// On a ring.
template <Neighbourly call>
void neighbours(State& s) {
    for (const int side : {0, 1}) s.out.stamp(side, s.round + rank);
    if (call == Neighbourly::allgather)
        CALL(s, MPI_Neighbor_allgather, MPI_Ineighbor_allgather, ONE(out), ONE(in), s.comm);
    if (call == Neighbourly::allgatherv)
        CALL(s, MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, ONE(out), EACH(in), s.comm);
    if (call == Neighbourly::alltoall)
        CALL(s, MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, ONE(out), ONE(in), s.comm);
    if (call == Neighbourly::alltoallv)
        CALL(s, MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, EACH(out), EACH(in), s.comm);
    if (call == Neighbourly::alltoallw)
        CALL(s, MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, s.out[0], s.counts.data(), s.addresses.data(),
             s.types.data(), s.in[0], s.counts.data(), s.addresses.data(), s.types.data(), s.comm);
    s.in.check(0, s.round + (rank + ranks - 1) % ranks);
    s.in.check(1, s.round + (rank + 1) % ranks);
}

void split(State& /*state*/) {
    MPI_Comm reversed = MPI_COMM_NULL;
    int place = -1;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_rank(reversed, &place);
    expect(place == ranks - 1 - rank);
    MPI_Comm_free(&reversed);
}

constexpr Sizes no_sizes{0, 0};
constexpr Sizes of_doubles{8, 1 << 20, 8};

constexpr Pattern patterns[] = {
    {"barrier", Width::one, Width::one, barrier, no_sizes},
    {"bcast", Width::one, Width::one, bcast},
    {"gather", Width::one, Width::all, gather<false>},
    {"gatherv", Width::one, Width::all, gather<true>},
    {"scatter", Width::all, Width::one, scatter<false>},
    {"scatterv", Width::all, Width::one, scatter<true>},
    {"allgather", Width::one, Width::all, allgather<false>},
    {"allgatherv", Width::one, Width::all, allgather<true>},
    {"alltoall", Width::all, Width::all, alltoall<false>},
    {"alltoallv", Width::all, Width::all, alltoall<true>},
    {"alltoallw", Width::all, Width::all, alltoallw},
    {"reduce", Width::one, Width::one, reduce, of_doubles},
    {"allreduce", Width::one, Width::one, allreduce, of_doubles},
    {"scan", Width::one, Width::one, scan<false>, of_doubles},
    {"exscan", Width::one, Width::one, scan<true>, of_doubles},
    {"reduce-scatter", Width::all, Width::one, reduce_scatter<true>, of_doubles},
    {"reduce-scatter-block", Width::all, Width::one, reduce_scatter<false>, of_doubles},
    {"neighbor-allgather", Width::two, Width::two, neighbours<Neighbourly::allgather>},
    {"neighbor-allgatherv", Width::two, Width::two, neighbours<Neighbourly::allgatherv>},
    {"neighbor-alltoall", Width::two, Width::two, neighbours<Neighbourly::alltoall>},
    {"neighbor-alltoallv", Width::two, Width::two, neighbours<Neighbourly::alltoallv>},
    {"neighbor-alltoallw", Width::two, Width::two, neighbours<Neighbourly::alltoallw>},
};

}  // namespace

void add_collectives(Benchmarks& all) {
    for (const bool nonblocking : {false, true})
        for (const Pattern& pattern : patterns)
            all.push_back({(nonblocking ? "i" : "") + std::string(pattern.name),
                           nonblocking ? "started and waited for" : "one call", maker<State>(pattern, nonblocking),
                           blocks_in(pattern.out) + blocks_in(pattern.in), pattern.sizes});
    all.push_back({"split", "MPI_Comm_split and MPI_Comm_free",
                   maker<State>(Pattern{"", Width::one, Width::one, split}, false), 0, no_sizes});
}

}  // namespace bench

#undef CALL
#undef ONE
#undef EACH
#undef SUM
