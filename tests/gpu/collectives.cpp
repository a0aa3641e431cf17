// A collective must leave in any kind of memory what it leaves in the host's, where tests/coll checks it.
#include <algorithm>
#include <functional>

#include "gpu/device.hpp"

using namespace test;

namespace {

enum class Form { blocking, nonblocking, persistent };

struct Case {
    MPI_Comm comm;
    Form form;
    int count;
    MPI_Datatype type;  // one int, perhaps with a gap
    int root;           // as this rank passes it
    bool in_place;
    std::vector<int> counts, starts, byte_starts;  // of blocks in reverse order
    std::vector<MPI_Aint> addresses;
    std::vector<MPI_Datatype> types;

    void* or_in_place(int* buffer) const { return in_place ? MPI_IN_PLACE : buffer; }
    void* or_in_place_at_root(int* buffer) const { return in_place && root == rank ? MPI_IN_PLACE : buffer; }
};

#define RUN(Name, name, ...)                                                         \
    [&](const Case& c, [[maybe_unused]] int* out, int* in) {                         \
        MPI_Request request = MPI_REQUEST_NULL;                                      \
        if (c.form == Form::blocking) MPI_##Name(__VA_ARGS__, c.comm);               \
        if (c.form == Form::nonblocking) MPI_I##name(__VA_ARGS__, c.comm, &request); \
        if (c.form == Form::persistent) {                                            \
            MPI_##Name##_init(__VA_ARGS__, c.comm, MPI_INFO_NULL, &request);         \
            MPI_Start(&request), MPI_Wait(&request, MPI_STATUS_IGNORE);              \
            MPI_Start(&request);                                                     \
        }                                                                            \
        MPI_Wait(&request, MPI_STATUS_IGNORE);                                       \
        if (c.form == Form::persistent) MPI_Request_free(&request);                  \
    }
#define ONE(buffer) buffer, c.count, c.type
#define EACH(buffer) buffer, c.counts.data(), c.starts.data(), c.type
#define TYPED(buffer, starts) buffer, c.counts.data(), c.starts.data(), c.types.data()

using Caller = std::function<void(const Case&, int* out, int* in)>;
enum class Among { group, two_groups, ring };
enum class Width { one_block, all_blocks };

MPI_Comm make_communicator(Among among) {
    MPI_Comm comm = MPI_COMM_NULL, half = MPI_COMM_NULL;
    const int periodic = 1;
    if (among == Among::group) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (among == Among::ring) MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &periodic, 0, &comm);
    if (among == Among::two_groups) {
        MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
        MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &comm);
        MPI_Comm_free(&half);
    }
    return comm;
}

// Ranks take turns with the kinds of memory, so they seldom agree.
void compare_case(const Caller& run, const Case& c, int ints, int turn) {
    std::vector<int> out = sequence(ints, 1000 * rank), in = sequence(ints, -77 * rank);
    const Array from(turn % 3 == 0 ? Memory::device : all_memories[(turn + rank) % 6], out);
    const Array to(turn % 3 == 0 ? Memory::device : all_memories[(turn / 2 + 2 * rank) % 6], in);
    run(c, out.data(), in.data());
    run(c, from.data(), to.data());
    EXPECT_TRUE(to.read() == in) << "turn " << turn << ", count " << c.count;
    EXPECT_TRUE(from.read() == out) << "turn " << turn << ", count " << c.count;
}

// Big jobs are here for the algorithms that bundle short blocks.
void compare(const Caller& run, Width width = Width::all_blocks, Among among = Among::group) {
    static int turn = 0;
    MPI_Comm comm = make_communicator(among);
    MPI_Datatype spaced = MPI_DATATYPE_NULL;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    const int blocks = width == Width::all_blocks ? std::max(size, 2) : 1;
    const int longest = size == 2 ? 20'000 : width == Width::all_blocks ? 70'000 : 140'000;
    for (const int count : size > 8 ? std::vector{3, 3} : std::vector{0, 3, 3, 3, 3, 3, 5000, 5000, longest}) {
        turn++;
        const int stride = turn % 5 < 2 ? 2 : 1;
        Case c{comm,        Form(turn / 2 % 3),
               count,       stride == 2 ? spaced : MPI_INT,
               turn % size, among == Among::group && turn % 7 < 2};
        if (among == Among::two_groups) c.root = rank == 0 ? MPI_ROOT : rank % 2 == 0 ? MPI_PROC_NULL : 0;
        for (int block = blocks - 1; block >= 0; block--) {
            c.counts.push_back(count);
            c.starts.push_back(block * (count + 1));
            c.byte_starts.push_back(c.starts.back() * stride * static_cast<int>(sizeof(int)));
            c.addresses.push_back(c.byte_starts.back());
            c.types.push_back(c.type);
        }
        compare_case(run, c, blocks * (count + 1) * stride, turn);
    }
    MPI_Type_free(&spaced);
    MPI_Comm_free(&comm);
}

// It is not commutative, and reads its operands on the host.
void keep_left_high_bits(void* in, void* inout, int* count, MPI_Datatype* type) {
    const int stride = *type == MPI_INT ? 1 : 2;
    for (int i = 0; i < *count * stride; i += stride)
        static_cast<int*>(inout)[i] = (static_cast<int*>(in)[i] & ~15) | (static_cast<int*>(inout)[i] & 15);
}

}  // namespace

TEST(Collectives, BroadcastGatherAndScatter) {
    for (const Among among : {Among::group, Among::two_groups}) {
        compare(RUN(Bcast, bcast, ONE(in), c.root), Width::one_block, among);
        compare(RUN(Gather, gather, ONE(c.or_in_place_at_root(out)), ONE(in), c.root), Width::all_blocks, among);
        compare(RUN(Scatter, scatter, ONE(out), ONE(c.or_in_place_at_root(in)), c.root), Width::all_blocks, among);
    }
    compare(RUN(Gatherv, gatherv, ONE(c.or_in_place_at_root(out)), EACH(in), c.root));
    compare(RUN(Scatterv, scatterv, EACH(out), ONE(c.or_in_place_at_root(in)), c.root));
}

TEST(Collectives, AllToAll) {
    for (const Among among : {Among::group, Among::two_groups}) {
        compare(RUN(Allgather, allgather, ONE(c.or_in_place(out)), ONE(in)), Width::all_blocks, among);
        compare(RUN(Alltoall, alltoall, ONE(c.or_in_place(out)), ONE(in)), Width::all_blocks, among);
    }
    compare(RUN(Allgatherv, allgatherv, ONE(c.or_in_place(out)), EACH(in)));
    compare(RUN(Alltoallv, alltoallv, EACH(c.or_in_place(out)), EACH(in)));
    compare(RUN(Alltoallw, alltoallw, TYPED(c.or_in_place(out), byte_starts), TYPED(in, byte_starts)));
}

TEST(Collectives, Neighbours) {
    for (const Caller& run : std::initializer_list<Caller>{
             RUN(Neighbor_allgather, neighbor_allgather, ONE(out), ONE(in)),
             RUN(Neighbor_allgatherv, neighbor_allgatherv, ONE(out), EACH(in)),
             RUN(Neighbor_alltoall, neighbor_alltoall, ONE(out), ONE(in)),
             RUN(Neighbor_alltoallv, neighbor_alltoallv, EACH(out), EACH(in)),
             RUN(Neighbor_alltoallw, neighbor_alltoallw, TYPED(out, addresses), TYPED(in, addresses))})
        compare(run, Width::all_blocks, Among::ring);
}

TEST(Collectives, Reductions) {
    MPI_Op own = MPI_OP_NULL;
    MPI_Op_create(keep_left_high_bits, 0, &own);
    for (MPI_Op op : {MPI_BXOR, own}) {
        const Among among = op == own ? Among::two_groups : Among::group;
        compare(RUN(Reduce, reduce, c.or_in_place_at_root(out), ONE(in), op, c.root), Width::one_block, among);
        compare(RUN(Allreduce, allreduce, c.or_in_place(out), ONE(in), op), Width::one_block, among);
        compare(RUN(Exscan, exscan, c.or_in_place(out), ONE(in), op), Width::one_block);
    }
    compare(RUN(Allreduce, allreduce, c.or_in_place(out), ONE(in), own), Width::one_block);
    compare(RUN(Scan, scan, c.or_in_place(out), ONE(in), own), Width::one_block);
    compare([&](const Case& c, int* out, int* in) { MPI_Reduce_local(out, ONE(in), own); }, Width::one_block);
    MPI_Op_free(&own);
}

// In place, the standard says nothing of what follows the result, so that form has a test of its own.
TEST(Collectives, ReduceScatter) {
    compare(RUN(Reduce_scatter, reduce_scatter, out, in, c.counts.data(), c.type, MPI_BXOR));
    compare(RUN(Reduce_scatter_block, reduce_scatter_block, out, ONE(in), MPI_BXOR));
    for (const int count : {2, 3000}) {
        const Array data(all_memories[1 + rank % 5], sequence(count * size));
        MPI_Reduce_scatter_block(MPI_IN_PLACE, data.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        const std::vector<int> sums = data.read();
        for (int i = 0; i < count; i++) ASSERT_EQ(sums[i], (rank * count + i) * size);
    }
}

TEST(CollectiveCounts, LongBlocksOfAnAlltoallStayOnTheDevices) {
    NEEDS_STAND_IN();
    if (std::getenv("TERN_TRANSPORT")) GTEST_SKIP();
    constexpr int count = 100'000;
    const Array out(Memory::device, count * size, rank), in(Memory::device, count * size, -1);
    const auto through_host = [] { return counted("bytes_to_host") + counted("bytes_to_device"); };
    const std::int64_t before = through_host(), copies = counted("device_copies");
    MPI_Alltoall(out.data(), count, MPI_INT, in.data(), count, MPI_INT, MPI_COMM_WORLD);
    EXPECT_EQ(through_host(), before);
    EXPECT_EQ(counted("device_copies") - copies, size);
}

TEST(CollectiveCounts, ALongReductionPinsNoMoreThanAShortOne) {
    NEEDS_STAND_IN();
    const Array data(Memory::device, 5'000'000, 1);
    MPI_Allreduce(MPI_IN_PLACE, data.data(), 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    const auto costs = [] {
        return std::vector{counted("pinned_bytes"), counted("cuMemHostAlloc"), counted("device_waits"),
                           counted("contexts_made"), counted("legacy_stream_uses")};
    };
    const auto before = costs();
    MPI_Allreduce(MPI_IN_PLACE, data.data(), static_cast<int>(data.size()), MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_EQ(costs(), before);
    EXPECT_EQ(data.read().back(), size);
}

TEST(CollectiveErrors, NameTheDriversCallAndItsReason) {
    NEEDS_STAND_IN();
    const ReturnErrors returning;
    const Array data(Memory::device, 4, 1);
    fail_driver_call("cuStreamSynchronize", 214, 1);
    const int code = MPI_Allreduce(MPI_IN_PLACE, data.data(), 4, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    EXPECT_NE(text_of(code).find("cuStreamSynchronize"), std::string::npos) << text_of(code);
    EXPECT_NE(text_of(code).find("CUDA_ERROR_ECC_UNCORRECTABLE"), std::string::npos) << text_of(code);
}

#undef RUN
#undef ONE
#undef EACH
#undef TYPED
