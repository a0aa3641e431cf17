// Positions and limits of MPI_Pack, and the numbers of external32.
#include "datatypes.hpp"

namespace {

using Octets = std::vector<unsigned char>;

TEST(Packing, CallsFollowEachOther) {
    const int numbers[] = {1, 2, 3};
    const double fraction = 0.25;
    char stream[20];
    MPI_Count position = 0;
    MPI_Pack_c(numbers, 3, MPI_INT, stream, sizeof stream, &position, MPI_COMM_WORLD);
    MPI_Pack_c(&fraction, 1, MPI_DOUBLE, stream, sizeof stream, &position, MPI_COMM_WORLD);
    EXPECT_EQ(position, 20);

    Ints numbers_back(3);
    double fraction_back = 0;
    position = 0;
    MPI_Unpack_c(stream, sizeof stream, &position, numbers_back.data(), 3, MPI_INT, MPI_COMM_WORLD);
    MPI_Unpack_c(stream, sizeof stream, &position, &fraction_back, 1, MPI_DOUBLE, MPI_COMM_WORLD);
    EXPECT_EQ(numbers_back, (Ints{1, 2, 3}));
    EXPECT_EQ(fraction_back, fraction);
}

TEST(Packing, NeverPassesTheEndOfTheStream) {
    const test::ReturnErrors returning;
    int numbers[] = {1, 2}, stream[2] = {}, position = 1;
    EXPECT_ERROR(MPI_Pack(numbers, 2, MPI_INT, stream, 8, &position, MPI_COMM_WORLD), MPI_ERR_TRUNCATE);
    EXPECT_ERROR(MPI_Unpack(stream, 8, &position, numbers, 2, MPI_INT, MPI_COMM_WORLD), MPI_ERR_TRUNCATE);
    EXPECT_EQ(position, 1);
    EXPECT_EQ(stream[0] + stream[1], 0);
    EXPECT_ERROR(MPI_Pack(numbers, 1, MPI_INT, nullptr, 8, &position, MPI_COMM_WORLD), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Pack(nullptr, 1, MPI_INT, stream, 8, &position, MPI_COMM_WORLD), MPI_ERR_BUFFER);
    position = -1;
    EXPECT_ERROR(MPI_Pack(numbers, 1, MPI_INT, stream, 8, &position, MPI_COMM_WORLD), MPI_ERR_ARG);

    MPI_Aint at = 1;
    EXPECT_ERROR(MPI_Pack_external("external32", numbers, 2, MPI_INT, stream, 8, &at), MPI_ERR_TRUNCATE);
    EXPECT_ERROR(MPI_Pack_external_size("native", 1, MPI_INT, &at), MPI_ERR_UNSUPPORTED_DATAREP);
}

template <class T>
void expect_external(T value, MPI_Datatype type, const Octets& expected) {
    MPI_Count size = 0, position = 0;
    MPI_Pack_external_size_c("external32", 1, type, &size);
    Octets external(size);
    MPI_Pack_external_c("external32", &value, 1, type, external.data(), size, &position);
    EXPECT_EQ(external, expected);

    T back{};
    position = 0;
    MPI_Unpack_external_c("external32", external.data(), size, &position, &back, 1, type);
    EXPECT_EQ(back, value);
}

TEST(External32, HasTheStandardsSizesAndByteOrder) {
    expect_external(0x01020304, MPI_INT, {1, 2, 3, 4});
    expect_external(-2L, MPI_LONG, {0xff, 0xff, 0xff, 0xfe});
    expect_external(0x80000001UL, MPI_UNSIGNED_LONG, {0x80, 0, 0, 1});
    expect_external(-2LL, MPI_LONG_LONG, {0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xfe});
    expect_external(L'\x9a10', MPI_WCHAR, {0x9a, 0x10});
    expect_external(true, MPI_C_BOOL, {1});
    expect_external(1.0, MPI_DOUBLE, {0x3f, 0xf0, 0, 0, 0, 0, 0, 0});
    expect_external(-1.5L, MPI_LONG_DOUBLE, {0xbf, 0xff, 0x80, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0});
    expect_external(std::array{1.0F, -2.0F}, MPI_C_FLOAT_COMPLEX, {0x3f, 0x80, 0, 0, 0xc0, 0, 0, 0});
    expect_external(std::pair{-1L, 7}, MPI_LONG_INT, {0xff, 0xff, 0xff, 0xff, 0, 0, 0, 7});
}

}  // namespace
