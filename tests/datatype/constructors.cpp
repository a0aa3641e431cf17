// Bounds, limits and errors of derived types.
#include "datatypes.hpp"

namespace {

TEST(Constructors, ExtentMayBeSmallerThanTheData) {
    const Type sliding(MPI_Type_create_resized, Type(MPI_Type_contiguous, 4, MPI_INT), 0, sizeof(int));
    EXPECT_EQ(packed<int>(test::sequence(5).data(), 2, sliding), (Ints{0, 1, 2, 3, 1, 2, 3, 4}));
}

TEST(Constructors, EmptyTypesMeasureNothing) {
    const Counts nothing(5);
    EXPECT_EQ(measures_of(Type(MPI_Type_contiguous, 0, MPI_INT)), nothing);
    EXPECT_EQ(measures_of(Type(MPI_Type_indexed, 0, nullptr, nullptr, MPI_INT)), nothing);
    EXPECT_EQ(measures_of(Type(MPI_Type_create_struct, 0, nullptr, nullptr, nullptr)), nothing);
    EXPECT_EQ(measures_of(Type(MPI_Type_vector, 3, 0, 5, MPI_INT)), nothing);
    EXPECT_TRUE(packed(nullptr, 7, Type(MPI_Type_contiguous, 0, MPI_INT)).empty());
}

TEST(Constructors, StructsArePaddedLikeC) {
    EXPECT_EQ(measures_of(make_struct({1, 1}, {0, 8}, {MPI_DOUBLE, MPI_CHAR})), (Counts{9, 0, 16, 0, 9}));
    EXPECT_EQ(measures_of(make_struct({1, 1}, {0, 8}, {MPI_C_FLOAT_COMPLEX, MPI_CHAR})), (Counts{9, 0, 12, 0, 9}));
}

TEST(Constructors, AbsoluteAddressesWorkFromBottom) {
    static const int global = 5;
    const int local[] = {6, 7};
    Addresses addresses(2);
    MPI_Get_address(&global, &addresses[0]);
    MPI_Get_address(local, &addresses[1]);
    EXPECT_EQ(packed<int>(MPI_BOTTOM, 1, make_struct({1, 2}, addresses, {MPI_INT, MPI_INT})), (Ints{5, 6, 7}));

    MPI_Aint second;
    MPI_Get_address(&local[1], &second);
    EXPECT_EQ(MPI_Aint_diff(second, addresses[1]), MPI_Aint{sizeof(int)});
    EXPECT_EQ(MPI_Aint_add(addresses[1], sizeof(int)), second);
}

TEST(Constructors, EveryBlockSizeIsCopiedExactly) {
    constexpr int blocks = 19;
    for (int size = 1; size <= 140; ++size) {
        Ints starts;
        test::TypeMap strided, listed;
        for (int i = 0; i < blocks; ++i) {
            starts.push_back(i * (size + 3) + i % 3);
            strided.entries.push_back({i * (size + 3), size});
            listed.entries.push_back({starts[i], size});
        }
        for (const auto& [type, map] :
             {test::ModelledType{Type(MPI_Type_vector, blocks, size, size + 3, MPI_BYTE), strided},
              test::ModelledType{Type(MPI_Type_create_indexed_block, blocks, size, starts.data(), MPI_BYTE), listed}}) {
            test::Memory from(map, 1), to(map, 2), expected = to;
            const std::vector<char> stream = packed(from.address(), 1, type);
            expected.scatter(map.byte_offsets(), from.gather(map.byte_offsets()));
            int position = 0;
            MPI_Unpack(stream.data(), map.size(), &position, to.address(), 1, type, MPI_COMM_WORLD);
            ASSERT_TRUE(to == expected) << "blocks of " << size;
        }
    }
}

TEST(Constructors, DarraysGiveEachElementToItsOwner) {
    test::Random random(test::rank);
    for (int round = 0; round < 60; ++round) {
        int sizes[3], kinds[3], arguments[3], grid[3], blocks[3];
        for (int d = 0; d < 3; ++d) {
            sizes[d] = random.between(1, 9);
            kinds[d] =
                std::array{MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC}[random.between(0, 2)];
            grid[d] = kinds[d] == MPI_DISTRIBUTE_NONE ? 1 : random.between(1, 3);
            const int least = kinds[d] == MPI_DISTRIBUTE_CYCLIC ? 1 : (sizes[d] + grid[d] - 1) / grid[d];
            blocks[d] = least + random.between(0, 2);
            arguments[d] = blocks[d] == least ? MPI_DISTRIBUTE_DFLT_DARG : blocks[d];
        }
        const int processes = grid[0] * grid[1] * grid[2], rank = random.between(0, processes - 1);
        const int elements = sizes[0] * sizes[1] * sizes[2];
        const bool c_order = random.one_in(2);

        Ints expected;
        for (int element = 0; element < elements; ++element) {
            int owner[3];
            for (int step = 0, rest = element; step < 3; ++step) {
                const int d = c_order ? 2 - step : step;
                owner[d] = rest % sizes[d] / blocks[d] % grid[d];
                rest /= sizes[d];
            }
            if ((owner[0] * grid[1] + owner[1]) * grid[2] + owner[2] == rank) expected.push_back(element);
        }
        const Type type(MPI_Type_create_darray, processes, rank, 3, sizes, kinds, arguments, grid,
                        c_order ? MPI_ORDER_C : MPI_ORDER_FORTRAN, MPI_INT);
        EXPECT_EQ(packed<int>(test::sequence(elements).data(), 1, type), expected);
        EXPECT_EQ(measures_of(type)[2], elements * 4);
    }
}

TEST(Constructors, HugeTypesTakeNoMemory) {
    constexpr MPI_Count huge = MPI_Count{1} << 40;
    const Type type(MPI_Type_vector_c, huge, 1, 2, MPI_INT);
    EXPECT_EQ(measures_of(type), (Counts{4 * huge, 0, 8 * huge - 4, 0, 8 * huge - 4}));

    int size = 0;
    MPI_Type_size(type, &size);
    EXPECT_EQ(size, MPI_UNDEFINED);
    MPI_Pack_size(1, type, MPI_COMM_WORLD, &size);
    EXPECT_EQ(size, MPI_UNDEFINED);
    MPI_Count large = 0;
    MPI_Pack_size_c(2, type, MPI_COMM_WORLD, &large);
    EXPECT_EQ(large, 8 * huge);

    Type doubling = make_struct({1, 1}, {0, 8}, {MPI_CHAR, MPI_INT});
    for (int level = 0; level < 40; ++level) {
        doubling = make_struct({1, 2}, {0, measures_of(doubling)[2] + 4}, {doubling, level % 4 ? MPI_INT : doubling});
    }
    MPI_Pack_external_size_c("external32", 1, doubling, &large);
    EXPECT_EQ(large, measures_of(doubling)[0]);
}

TEST(Constructors, AllFormsOfTheQueriesAgree) {
    const Type type(MPI_Type_create_resized, make_struct({3}, {8}, {MPI_INT}), -4, 40);
    Counts large(5);
    MPI_Type_size_x(type, &large[0]);
    MPI_Type_get_extent_x(type, &large[1], &large[2]);
    MPI_Type_get_true_extent_x(type, &large[3], &large[4]);
    EXPECT_EQ(large, (Counts{12, -4, 40, 8, 12}));
    Addresses plain(4);
    MPI_Type_get_extent(type, &plain[0], &plain[1]);
    MPI_Type_get_true_extent(type, &plain[2], &plain[3]);
    EXPECT_EQ(plain, (Addresses{-4, 40, 8, 12}));
}

TEST(Constructors, OverflowIsRefused) {
    const test::ReturnErrors returning;
    MPI_Datatype type;
    EXPECT_ERROR(MPI_Type_contiguous_c(LLONG_MAX / 2, MPI_INT, &type), MPI_ERR_COUNT);
    EXPECT_ERROR(MPI_Type_create_hvector(3, 1, LONG_MAX / 2 + 1, MPI_INT, &type), MPI_ERR_COUNT);
    EXPECT_ERROR(MPI_Type_create_resized(MPI_INT, LONG_MAX, 1, &type), MPI_ERR_COUNT);
    const MPI_Aint far_apart[] = {LONG_MIN + 8, LONG_MAX - 8};
    EXPECT_ERROR(MPI_Type_create_hindexed_block(2, 1, far_apart, MPI_INT, &type), MPI_ERR_COUNT);
    const int sizes[] = {INT_MAX, INT_MAX, INT_MAX}, ones[] = {1, 1, 1};
    EXPECT_ERROR(MPI_Type_create_subarray(3, sizes, ones, ones, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_COUNT);

    const Type sparse(MPI_Type_create_resized, MPI_CHAR, 0, LONG_MAX / 2);
    char byte = 0;
    int position = 0;
    EXPECT_ERROR(MPI_Pack(&byte, 5, sparse, &byte, 5, &position, MPI_COMM_WORLD), MPI_ERR_COUNT);
}

TEST(Constructors, NestingIsDeepButBounded) {
    const test::ReturnErrors returning;
    Type type(MPI_Type_vector, 9, 1, 2, MPI_INT);
    Ints expected = {0, 2, 4, 6, 8, 10, 12, 14, 16};
    for (int depth = 2; depth <= 1000; ++depth) {
        expected.push_back(20 + 2 * depth);
        type = make_struct({1, 1}, {0, 4 * expected.back()}, {type, MPI_INT});
    }
    EXPECT_EQ(packed<int>(test::sequence(2021).data(), 1, type), expected);
    MPI_Datatype deeper;
    EXPECT_ERROR(MPI_Type_dup(type, &deeper), MPI_ERR_TYPE);
}

TEST(Constructors, BadArgumentsAreNamed) {
    const test::ReturnErrors returning;
    MPI_Datatype type = MPI_INT;
    const int four = 4, three = 3, two = 2, one = 1, minus = -1, block = MPI_DISTRIBUTE_BLOCK;
    EXPECT_ERROR(MPI_Type_free(&type), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT);
    EXPECT_ERROR(MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &type), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Type_indexed(1, &minus, &one, MPI_INT, &type), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Type_vector(1, -1, 1, MPI_INT, &type), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Type_indexed(1, nullptr, &one, MPI_INT, &type), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Type_create_subarray(1, &four, &three, &two, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Type_create_subarray(1, &four, &one, &one, -77, MPI_INT, &type), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Type_create_darray(2, 0, 1, &four, &block, &one, &two, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Type_create_darray(3, 0, 1, &four, &block, &two, &two, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Type_create_darray(2, 2, 1, &four, &block, &two, &two, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_RANK);
}

TEST(Constructors, OnlyCommittedTypesDescribeBuffers) {
    const test::ReturnErrors returning;
    MPI_Datatype type, copy;
    MPI_Type_contiguous(1, MPI_INT, &type);
    int value = 1, stream = 0, position = 0;
    const int code = MPI_Pack(&value, 1, type, &stream, 4, &position, MPI_COMM_WORLD);
    EXPECT_ERROR(code, MPI_ERR_TYPE);
    EXPECT_NE(test::text_of(code).find("MPI_Type_commit"), std::string::npos);

    MPI_Type_commit(&type);
    MPI_Type_dup(type, &copy);
    MPI_Type_free(&type);
    EXPECT_EQ(type, MPI_DATATYPE_NULL);
    EXPECT_EQ(packed<int>(&value, 1, copy), Ints{1});
    MPI_Type_free(&copy);
}

#ifdef MPI_UB
TEST(Constructors, TheRemovedFormsAndMarkersWork) {
    int lengths[] = {1, 1, 1};
    MPI_Aint displacements[] = {-3, 0, 6}, measure = 0;
    MPI_Datatype types[] = {MPI_LB, MPI_INT, MPI_UB};
    const Type marked(MPI_Type_struct, 3, lengths, displacements, types);
    EXPECT_EQ(measures_of(Type(MPI_Type_hvector, 2, 1, 9, marked)), (Counts{8, -3, 18, 0, 13}));
    EXPECT_EQ(measures_of(Type(MPI_Type_hindexed, 2, lengths, displacements + 1, marked)), (Counts{8, -3, 15, 0, 10}));
    MPI_Type_lb(marked, &measure);
    EXPECT_EQ(measure, -3);
    MPI_Type_ub(marked, &measure);
    EXPECT_EQ(measure, 6);
    MPI_Type_extent(marked, &measure);
    EXPECT_EQ(measure, 9);
    MPI_Address(lengths, &measure);
    EXPECT_EQ(measure, reinterpret_cast<MPI_Aint>(lengths));
}
#endif

}  // namespace
