// Random nested types against the model. Each rank draws its own.
#include "datatypes.hpp"

namespace {

using Shape = test::RandomTypes::Shape;

template <class Check>
void for_random_types(Shape shape, int how_many, Check check) {
    for (int i = 0; i < how_many && !testing::Test::HasFailure(); ++i) {
        const unsigned seed = 1000 * test::size + i * test::size + test::rank;
        SCOPED_TRACE("seed " + std::to_string(seed));
        check(test::RandomTypes(seed, shape).draw(1 + i % 4), seed);
    }
}

// How many items to take of a type.
int count_for(const test::TypeMap& map, unsigned seed) { return seed % 3 == 0 && map.size() < 100 ? 70 : 1 + seed % 2; }

TEST(RandomTypes, HaveTheModelsBounds) {
    for_random_types(Shape::any, 400 / test::size, [](const test::ModelledType& drawn, unsigned) {
        const auto [lower, upper] = drawn.map.bounds();
        const auto [first, last] = drawn.map.true_bounds();
        EXPECT_EQ(measures_of(drawn.type), (Counts{drawn.map.size(), lower, upper - lower, first, last - first}));
    });
}

TEST(RandomTypes, PackLikeTheModel) {
    for_random_types(Shape::any, 400 / test::size, [](const test::ModelledType& drawn, unsigned seed) {
        const int count = count_for(drawn.map, seed);
        const test::TypeMap items = drawn.map.times(count);
        test::Memory memory(items, seed);
        EXPECT_EQ(packed(memory.address(), count, drawn.type), memory.gather(items.byte_offsets()));
    });
}

// A short message fills a prefix of the type map, and the status counts what it filled.
TEST(RandomTypes, ReceiveAnyPrefix) {
    for_random_types(Shape::ascending, 300 / test::size, [](const test::ModelledType& drawn, unsigned seed) {
        const int count = count_for(drawn.map, seed);
        const test::TypeMap items = drawn.map.times(count);
        test::TypeMap prefix = items;
        if (seed % 4 != 0) prefix.entries.resize(test::Random(seed).between(0, std::ssize(items.entries)));
        const std::vector<char> message = test::Memory(items, ~seed).gather(prefix.byte_offsets());
        const int bytes = prefix.size(), size = drawn.map.size();

        test::Memory memory(items, seed), expected = memory;
        expected.scatter(prefix.byte_offsets(), message);
        MPI_Status status;
        MPI_Sendrecv(message.data(), bytes, MPI_PACKED, 0, 0, memory.address(), count, drawn.type, 0, 0, MPI_COMM_SELF,
                     &status);
        EXPECT_TRUE(memory == expected);

        int elements = -1, whole_items = -1;
        MPI_Get_elements(&status, drawn.type, &elements);
        MPI_Get_count(&status, drawn.type, &whole_items);
        EXPECT_EQ(elements, std::ssize(prefix.entries));
        EXPECT_EQ(whole_items, bytes == 0 ? 0 : bytes % size == 0 ? bytes / size : MPI_UNDEFINED);

        MPI_Status_set_elements(&status, drawn.type, elements);
        MPI_Get_count(&status, MPI_BYTE, &elements);
        EXPECT_EQ(elements, bytes);
    });
}

// Long messages go in pieces that begin and end anywhere in a type.
TEST(RandomTypes, TravelInPieces) {
    for (unsigned seed = 0; seed < 24; ++seed) {
        const auto [type, map] = test::RandomTypes(seed, Shape::ascending).draw(2 + seed % 2);
        const int count = 40000 / std::max(map.size(), 20) + 1;
        const test::TypeMap items = map.times(count);
        const Addresses offsets = items.byte_offsets();
        test::Memory out(items, test::rank), in(items, 1000), expected = in;
        expected.scatter(offsets, test::Memory(items, test::previous_rank()).gather(offsets));
        MPI_Sendrecv(out.address(), count, type, test::next_rank(), 0, in.address(), count, type, test::previous_rank(),
                     0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        EXPECT_TRUE(in == expected) << "seed " << seed;
    }
}

// All the model's basic types keep their size in external32, so each element is just reversed.
TEST(RandomTypes, ConvertToExternal32AndBack) {
    for_random_types(Shape::ascending, 100 / test::size, [](const test::ModelledType& drawn, unsigned seed) {
        const test::TypeMap items = drawn.map.times(2);
        test::Memory memory(items, seed);
        const std::vector<char> native = memory.gather(items.byte_offsets());
        std::vector<char> expected = native, external(native.size());
        auto element = expected.begin();
        for (const auto entry : items.entries) std::reverse(element, element + entry.size), element += entry.size;

        MPI_Aint size = -1, position = 0;
        MPI_Pack_external_size("external32", 2, drawn.type, &size);
        ASSERT_EQ(size, items.size());
        MPI_Pack_external("external32", memory.address(), 2, drawn.type, external.data(), size, &position);
        EXPECT_EQ(external, expected);

        test::Memory back(items, ~seed), back_expected = back;
        back_expected.scatter(items.byte_offsets(), native);
        position = 0;
        MPI_Unpack_external("external32", external.data(), size, &position, back.address(), 2, drawn.type);
        EXPECT_EQ(position, size);
        EXPECT_TRUE(back == back_expected);
    });
}

}  // namespace
