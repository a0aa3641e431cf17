// Arguments that the standard forbids, but that MPICH or Open MPI takes. They work, and are errors under --check.
#include <dlfcn.h>

#include "abi.hpp"

namespace {

const bool checked = std::getenv("TERN_CHECK") != nullptr;

class Breaches : public testing::Test {
    test::ReturnErrors returning_;
};

// Tells whether the call should have worked.
bool tolerated(int code, int error_class) {
    EXPECT_ERROR(code, checked ? error_class : MPI_SUCCESS);
    return !checked;
}

TEST_F(Breaches, BytesAndCharactersReduceAsUnsignedIntegers) {
    for (const MPI_Datatype type : {MPI_BYTE, MPI_CHARACTER}) {
        unsigned char most = test::rank == 0 ? 200 : 3, sum = 2;
        if (!tolerated(MPI_Allreduce(MPI_IN_PLACE, &most, 1, type, MPI_MAX, MPI_COMM_WORLD), MPI_ERR_OP)) continue;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, type, MPI_SUM, MPI_COMM_WORLD);
        EXPECT_EQ(most, 200);
        EXPECT_EQ(sum, 2 * test::size);
    }
}

TEST_F(Breaches, FortranIntegersAreTruthValues) {
    const std::int64_t in[] = {256, 0};
    std::int64_t inout[] = {1, 1};
    if (!tolerated(MPI_Reduce_local(in, inout, 2, MPI_INTEGER8, MPI_LAND), MPI_ERR_OP)) return;
    EXPECT_TRUE(inout[0] == 1 && inout[1] == 0);
}

TEST_F(Breaches, UncommittedTypes) {
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    int out[] = {1, 2}, in[2] = {};
    EXPECT_ERROR(MPI_Send(out, 1, pair, MPI_PROC_NULL, 0, MPI_COMM_SELF), MPI_ERR_TYPE);
    tolerated(MPI_Sendrecv(out, 0, pair, test::next_rank(), 0, in, 0, pair, test::previous_rank(), 0, MPI_COMM_WORLD,
                           MPI_STATUS_IGNORE),
              MPI_ERR_TYPE);
    tolerated(MPI_Bcast(out, 0, pair, 0, MPI_COMM_WORLD), MPI_ERR_TYPE);
    const bool gathered = tolerated(MPI_Gather(out, 2, MPI_INT, in, 1, pair, 0, MPI_COMM_SELF), MPI_ERR_TYPE);
    EXPECT_EQ(in[1], gathered ? 2 : 0);
    MPI_Type_free(&pair);
}

TEST_F(Breaches, FreeingAFortranKindLeavesItUsable) {
    MPI_Datatype type, same;
    MPI_Type_create_f90_real(6, 30, &type);
    same = type;
    tolerated(MPI_Type_free(&type), MPI_ERR_TYPE);
    int bytes = 0;
    MPI_Type_size(same, &bytes);
    EXPECT_EQ(bytes, 4);
}

TEST_F(Breaches, Packing) {
    int item = 5, position = 0;
    tolerated(MPI_Unpack(&position, 0, &position, &item, 1, MPI_INT, MPI_COMM_SELF), MPI_ERR_TRUNCATE);
    EXPECT_TRUE(item == 5 && position == 0);
    MPI_Aint bytes = 0;
    const bool sized = tolerated(MPI_Pack_external_size("EXTERNAL32", 1, MPI_INT, &bytes), MPI_ERR_UNSUPPORTED_DATAREP);
    EXPECT_EQ(bytes, sized ? 4 : 0);
}

TEST_F(Breaches, NumbersThatAreNoErrorCodes) {
    int error_class = MPI_SUCCESS;
    if (!tolerated(MPI_Error_class(-3, &error_class), MPI_ERR_ARG)) return;
    EXPECT_EQ(error_class, MPI_ERR_UNKNOWN);
    EXPECT_EQ(test::text_of(-3), "unknown error: -3 is no error code");
}

TEST_F(Breaches, AnIgnoredStatusTakesElements) {
    tolerated(MPI_Status_set_elements(MPI_STATUS_IGNORE, MPI_INT, 1), MPI_ERR_ARG);
}

TEST_F(Breaches, TheNullGroupMakesNoCommunicator) {
    MPI_Comm made = MPI_COMM_SELF;
    if (!tolerated(MPI_Comm_create_group(MPI_COMM_WORLD, MPI_GROUP_NULL, 0, &made), MPI_ERR_GROUP)) return;
    EXPECT_EQ(made, MPI_COMM_NULL);
}

TEST_F(Breaches, OfOneAbi) {
    int size = -1, item = 2;
    const int asked = MPI_Comm_remote_size(MPI_COMM_WORLD, &size);
    if (this_abi == "standard") {
        EXPECT_ERROR(asked, MPI_ERR_COMM);
    } else if (tolerated(asked, MPI_ERR_COMM)) {
        EXPECT_EQ(size, this_abi == "mpich" ? test::size : 0);
    }
    const int aliased = MPI_Reduce_local(&item, &item, 1, MPI_INT, MPI_SUM);
    if (this_abi != "openmpi") {
        EXPECT_ERROR(aliased, MPI_ERR_BUFFER);
    } else if (tolerated(aliased, MPI_ERR_BUFFER)) {
        EXPECT_EQ(item, 4);
    }
}

// Nothing looks at these, so they are no breach.
TEST(UnusedArguments, MayBeAnything) {
    const test::ReturnErrors returning;
    const MPI_Comm world = MPI_COMM_WORLD;
    EXPECT_EQ(MPI_Bcast(MPI_IN_PLACE, 0, MPI_INT, 0, world), MPI_SUCCESS);
    EXPECT_EQ(MPI_Scatter(nullptr, 0, MPI_DATATYPE_NULL, nullptr, 0, MPI_INT, 0, world), MPI_SUCCESS);
    MPI_Comm lonely;
    MPI_Dist_graph_create_adjacent(world, 0, nullptr, MPI_UNWEIGHTED, 0, nullptr, MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
                                   &lonely);
    EXPECT_EQ(MPI_Neighbor_allgather(nullptr, 1, MPI_INT, nullptr, 1, MPI_INT, lonely), MPI_SUCCESS);
    MPI_Comm_free(&lonely);
}

TEST(GpuMemory, IsNotSupportedWithoutADriver) {
    if (dlopen("libcuda.so.1", RTLD_LAZY)) GTEST_SKIP();
    int supported = 1;
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &supported);
    EXPECT_EQ(supported, 0);
    for (auto* query :
         {MPIX_Query_cuda_support, MPIX_Query_rocm_support, MPIX_Query_hip_support, MPIX_Query_ze_support})
        EXPECT_EQ(query(), 0);
}

}  // namespace
