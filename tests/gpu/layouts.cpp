// Derived datatypes in GPU memory. What the host does with the same type is the reference.
#include "gpu/transfers.hpp"

using namespace test;

namespace {

// Of ints, none of them before the buffer's address.
struct Layout {
    Layout(MPI_Datatype type, int count) : type(type), count(count) {
        MPI_Aint lower = 0, extent = 0, true_lower = 0, true_extent = 0;
        MPI_Type_commit(&this->type);
        MPI_Type_get_extent(type, &lower, &extent);
        MPI_Type_get_true_extent(type, &true_lower, &true_extent);
        MPI_Type_size(type, &ints);
        ints = ints / 4 * count;
        span = static_cast<int>((true_lower + true_extent + (count - 1) * extent) / 4);
    }
    Layout(const Layout&) = delete;
    ~Layout() { MPI_Type_free(&type); }

    std::vector<int> packed(const std::vector<int>& spread) const {
        std::vector<int> result(ints);
        int position = 0;
        MPI_Pack(spread.data(), count, type, result.data(), 4 * ints, &position, MPI_COMM_SELF);
        return result;
    }
    // With -1 in the gaps.
    std::vector<int> spread(const std::vector<int>& packed) const {
        std::vector<int> result(span, -1);
        int position = 0;
        MPI_Unpack(packed.data(), 4 * ints, &position, result.data(), count, type, MPI_COMM_SELF);
        return result;
    }

    MPI_Datatype type;
    int count, ints = 0, span = 0;
};

MPI_Datatype strided_type(int blocks, int length, int stride) {
    MPI_Datatype type;
    MPI_Type_vector(blocks, length, stride, MPI_INT, &type);
    return type;
}

MPI_Datatype inner_cube(int side) {
    const int sizes[] = {side + 2, side + 3, side + 4}, inner[] = {side, side, side}, starts[] = {1, 1, 2};
    MPI_Datatype type;
    MPI_Type_create_subarray(3, sizes, inner, starts, MPI_ORDER_C, MPI_INT, &type);
    return type;
}

MPI_Datatype scattered_type(int blocks, int longest, Random& random) {
    std::vector<int> lengths(blocks), starts(blocks);
    for (int i = 0, end = 0; i < blocks; ++i) {
        starts[i] = end + random.between(1, 3);
        end = starts[i] + (lengths[i] = random.between(1, longest));
    }
    MPI_Datatype type;
    MPI_Type_indexed(blocks, lengths.data(), starts.data(), MPI_INT, &type);
    return type;
}

// Repeats a type forwards, backwards or with its copies shifted by an int, as in a transposition.
MPI_Datatype repeated_type(MPI_Datatype inner, int count, int stride_in_ints) {
    MPI_Datatype repeated, type;
    const MPI_Aint start = stride_in_ints < 0 ? -4L * stride_in_ints * (count - 1) : 0;
    MPI_Type_create_hvector(count, 1, 4L * stride_in_ints, inner, &repeated);
    MPI_Type_create_hindexed_block(1, 1, &start, repeated, &type);
    MPI_Type_free(&repeated);
    MPI_Type_free(&inner);
    return type;
}

MPI_Datatype random_layout_type(Random& random, int depth) {
    if (depth == 0)
        return random.one_in(2) ? scattered_type(random.between(1, 30), random.one_in(2) ? 1 : 40, random)
                                : strided_type(random.between(1, 40), random.between(1, 3), random.between(3, 5));
    MPI_Datatype inner = random_layout_type(random, depth - 1);
    MPI_Aint lower = 0, extent = 0;
    MPI_Type_get_true_extent(inner, &lower, &extent);
    const int stride = static_cast<int>(extent / 4) + random.between(0, 3);
    return repeated_type(inner, random.between(1, 14), random.one_in(4) ? -stride : stride);
}

void expect_transfers(const Layout& layout, Memory memory) {
    const std::vector<int> data = layout.packed(values_of(previous_rank(), layout.span));
    const Array out(memory, values_of(rank, layout.span));
    Array flat(memory, layout.ints, -1), in(memory, layout.span, -1);
    pass_on(out.data(), layout.count, layout.type, flat.data(), layout.ints, MPI_INT);
    EXPECT_EQ(flat.read(), data);

    flat.write(layout.packed(values_of(rank, layout.span)));
    pass_on(flat.data(), layout.ints, MPI_INT, in.data(), layout.count, layout.type);
    EXPECT_EQ(in.read(), layout.spread(data));

    in.write(std::vector(layout.span, -1));
    pass_on(out.data(), layout.count, layout.type, in.data(), layout.count, layout.type);
    EXPECT_EQ(in.read(), layout.spread(data));
}

// Of one message each way with the layout at both ends, after one that has set all up.
std::int64_t driver_calls_for(const Layout& layout, Memory memory) {
    const Array out(memory, values_of(rank, layout.span)), in(memory, layout.span, -1);
    std::int64_t calls = 0;
    for (int round = 0; round < 2; ++round) {
        const Growth growth("calls");
        pass_on(out.data(), layout.count, layout.type, in.data(), layout.count, layout.type);
        calls = growth();
    }
    EXPECT_EQ(in.read(), layout.spread(layout.packed(values_of(previous_rank(), layout.span))));
    return calls;
}

}  // namespace

TEST(Layouts, ArriveWithTheirGapsUntouched) {
    for (const Memory memory : {Memory::device, Memory::pooled}) {
        expect_transfers({strided_type(23'001, 3, 5), 1}, memory);
        expect_transfers({strided_type(11, 1, 2), 6'500}, memory);
        expect_transfers({inner_cube(45), 1}, memory);
        expect_transfers({inner_cube(20), 3}, memory);
        expect_transfers({repeated_type(strided_type(1'700, 1, 40), 40, 1), 1}, memory);
    }
    expect_transfers({strided_type(1'100, 1'000, 1'001), 1}, Memory::device);  // more than the scratch memory
}

TEST(Layouts, MayBeAnything) {
    Random random(19);
    for (int trial = 0; trial < 24; ++trial) {
        MPI_Datatype type = random_layout_type(random, trial % 3);
        expect_transfers({type, random.between(1, 5)}, trial % 2 ? Memory::device : Memory::pooled);
    }
}

TEST(Layouts, TakeFewDriverCalls) {
    NEEDS_STAND_IN();
    Random random(7);
    for (const Memory memory : {Memory::device, Memory::pooled}) {
        const Growth lists("cuMemcpyBatchAsync");
        EXPECT_LE(driver_calls_for({strided_type(100'000, 2, 4), 1}, memory), 60);
        EXPECT_LE(driver_calls_for({inner_cube(50), 1}, memory), 60);
        EXPECT_LE(lists(), 16);  // only for the ends of pinned buffers
        EXPECT_LE(driver_calls_for({scattered_type(20'000, 2, random), 1}, memory), 60);
    }
}

TEST(Layouts, DoWithoutPitchesAndListsThatTheDriverRefuses) {
    NEEDS_STAND_IN();
    for (const char* call : {"cuMemcpy2DAsync_v2", "cuMemcpy3DAsync_v2"}) fail_driver_call(call, 1, -1);
    fail_driver_call("cuMemcpyBatchAsync", 801, -1);
    expect_transfers({inner_cube(26), 1}, Memory::device);
    for (const char* call : {"cuMemcpy2DAsync_v2", "cuMemcpy3DAsync_v2", "cuMemcpyBatchAsync"})
        fail_driver_call(call, 0, 0);
}

TEST(Layouts, MayJoinHostAndDeviceMemory) {
    const Array host(Memory::pinned, values_of(0, 20'000)), device(Memory::device, values_of(1, 20'000));
    MPI_Aint addresses[2];
    MPI_Get_address(host.data(), &addresses[0]);
    MPI_Get_address(device.data(), &addresses[1]);
    MPI_Datatype both;
    MPI_Type_create_hindexed_block(2, 20'000, addresses, MPI_INT, &both);
    MPI_Type_commit(&both);
    std::vector<int> in(40'000), expected = host.read();
    for (const int value : device.read()) expected.push_back(value);
    pass_on(MPI_BOTTOM, 1, both, in.data(), 40'000, MPI_INT);
    EXPECT_EQ(in, expected);
    MPI_Type_free(&both);
}

TEST(Layouts, ArePackedAndUnpacked) {
    const Layout layout(strided_type(40'000, 2, 3), 1);
    const std::vector<int> values = values_of(rank, layout.span), data = layout.packed(values);
    const int bytes = 4 * (layout.ints + 1);
    for (const Memory native : {Memory::host, Memory::device})
        for (const Memory packed : {Memory::host, Memory::device})
            for (const bool is_external : {false, true}) {
                const Array from(native, values), between(packed, layout.ints + 1, -1), to(native, layout.span, -1);
                int ends[2] = {4, 4};
                MPI_Aint external_ends[2] = {4, 4};
                std::vector<int> expected = data;
                if (is_external) {
                    MPI_Pack_external("external32", from.data(), 1, layout.type, between.data(), bytes, external_ends);
                    MPI_Unpack_external("external32", between.data(), bytes, external_ends + 1, to.data(), 1,
                                        layout.type);
                    for (int& value : expected) value = static_cast<int>(htobe32(value));
                } else {
                    MPI_Pack(from.data(), 1, layout.type, between.data(), bytes, ends, MPI_COMM_SELF);
                    MPI_Unpack(between.data(), bytes, ends + 1, to.data(), 1, layout.type, MPI_COMM_SELF);
                }
                for (int i = 0; i < 2; ++i) EXPECT_EQ(is_external ? external_ends[i] : ends[i], bytes);
                expected.insert(expected.begin(), -1);
                EXPECT_EQ(between.read(), expected);
                EXPECT_EQ(to.read(), layout.spread(data));
            }
}
