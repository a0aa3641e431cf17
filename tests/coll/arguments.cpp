// Bad arguments, which every rank passes alike, and odd ones that are legal.
#include "forms.hpp"

using namespace test;

TEST(Arguments, BadOnesGiveTheirErrorClass) {
    const ReturnErrors returning;
    const MPI_Comm world = MPI_COMM_WORLD;
    Ints in(size), out(size);
    const Ints ones(size, 1), negative(size, -1), starts = sequence(size);
    const std::vector<MPI_Datatype> ints(size, MPI_INT), nulls(size, MPI_DATATYPE_NULL);
    double real = 0;

    EXPECT_ERROR(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
    EXPECT_ERROR(MPI_Bcast(in.data(), 1, MPI_INT, size, world), MPI_ERR_ROOT);
    EXPECT_ERROR(MPI_Bcast(in.data(), 1, MPI_INT, MPI_ROOT, world), MPI_ERR_ROOT);
    EXPECT_ERROR(MPI_Bcast(in.data(), -1, MPI_INT, 0, world), MPI_ERR_COUNT);
    EXPECT_ERROR(MPI_Bcast(nullptr, 1, MPI_INT, 0, world), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Allreduce(out.data(), MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Allreduce(MPI_IN_PLACE, &real, 1, MPI_DOUBLE, MPI_BAND, world), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Scan(out.data(), in.data(), 1, MPI_INT, MPI_REPLACE, world), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Reduce(out.data(), in.data(), 1, MPI_INT, MPI_OP_NULL, 0, world), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Allgather_c(MPI_IN_PLACE, 0, MPI_INT, in.data(), MPI_Count{1} << 62, MPI_INT, world),
                 MPI_ERR_COUNT);
    EXPECT_ERROR(MPI_Reduce_scatter(out.data(), in.data(), negative.data(), MPI_INT, MPI_SUM, world), MPI_ERR_COUNT);
    EXPECT_ERROR(MPI_Allgatherv(out.data(), 1, MPI_INT, nullptr, ones.data(), starts.data(), MPI_INT, world),
                 MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Alltoallw(out.data(), ones.data(), starts.data(), nulls.data(), in.data(), ones.data(),
                               starts.data(), ints.data(), world),
                 MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Neighbor_alltoall(out.data(), 1, MPI_INT, in.data(), 1, MPI_INT, world), MPI_ERR_TOPOLOGY);
    if (rank > 0) {
        EXPECT_ERROR(MPI_Reduce(MPI_IN_PLACE, in.data(), 1, MPI_INT, MPI_SUM, 0, world), MPI_ERR_BUFFER);
    }
    EXPECT_EQ(MPI_Barrier(world), MPI_SUCCESS);
}

TEST(Arguments, AliasedBuffersAreRefusedUnlessOpenMpiAllowsThem) {
    const ReturnErrors returning;
    Ints values(size, 1);
#ifdef OPEN_MPI
    constexpr int expected = MPI_SUCCESS;
#else
    constexpr int expected = MPI_ERR_BUFFER;
#endif
    EXPECT_ERROR(MPI_Allreduce(values.data(), values.data(), 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD), expected);
    EXPECT_ERROR(MPI_Allgather(&values[rank], 1, MPI_INT, values.data(), 1, MPI_INT, MPI_COMM_WORLD), expected);
    EXPECT_SAME(values, Ints(size, 1));
}

TEST(Arguments, IntercommunicatorsHaveNeitherScansNorInPlace) {
    NEEDS_RANKS(2);
    const ReturnErrors returning;
    MPI_Comm half, between;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &between);
    int in = 0;
    EXPECT_ERROR(MPI_Scan(&rank, &in, 1, MPI_INT, MPI_SUM, between), MPI_ERR_COMM);
    EXPECT_ERROR(MPI_Allreduce(MPI_IN_PLACE, &in, 1, MPI_INT, MPI_SUM, between), MPI_ERR_BUFFER);
    MPI_Comm_free(&between);
    MPI_Comm_free(&half);
}

TEST(Arguments, RankZeroNeedsNoBufferForAnExclusiveScan) {
    const int one = 1;
    int before = 0;
    MPI_Exscan(&one, rank == 0 ? nullptr : &before, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_EQ(before, rank);
}

TEST(Arguments, BuffersMayBeGivenByAbsoluteAddress) {
    Ints values(3000, rank);
    MPI_Aint address = 0;
    const int length = 3000;
    MPI_Datatype absolute;
    MPI_Get_address(values.data(), &address);
    MPI_Type_create_hindexed(1, &length, &address, MPI_INT, &absolute);
    MPI_Type_commit(&absolute);
    MPI_Bcast(MPI_BOTTOM, 1, absolute, size - 1, MPI_COMM_WORLD);
    EXPECT_SAME(values, Ints(3000, size - 1));
    MPI_Type_free(&absolute);
}
