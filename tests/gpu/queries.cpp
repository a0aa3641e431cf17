// What a program hears where there is a driver. tests/abi has the answers where there is none.
#include "gpu/device.hpp"

using namespace test;

namespace {

// Frees the info object.
std::string take_value(MPI_Info info, const char* key = "mpi_memory_alloc_kinds") {
    char value[MPI_MAX_INFO_VAL] = "not set";
    int length = sizeof value, found = 0;
    MPI_Info_get_string(info, key, &length, value, &found);
    MPI_Info_free(&info);
    return value;
}

}  // namespace

TEST(Queries, OnlyCudaIsSupported) {
    EXPECT_EQ(MPIX_Query_cuda_support(), 1);
    EXPECT_EQ(MPIX_Query_rocm_support() + MPIX_Query_hip_support() + MPIX_Query_ze_support(), 0);
    for (const int type : {MPIX_GPU_SUPPORT_CUDA, MPIX_GPU_SUPPORT_ZE, MPIX_GPU_SUPPORT_HIP}) {
        int supported = -1;
        MPIX_GPU_query_support(type, &supported);
        EXPECT_EQ(supported, type == MPIX_GPU_SUPPORT_CUDA);
    }
}

TEST(Queries, ObjectsHaveTheKindsOfTheirSession) {
    use_device();
    MPI_Info info = MPI_INFO_NULL, used = MPI_INFO_NULL;
    MPI_Comm_get_info(MPI_COMM_WORLD, &used);
    EXPECT_EQ(take_value(used), std::getenv("KINDS_OF_WORLD") ?: "mpi,system,cuda");

    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Win win;
    MPI_File file;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_memory_alloc_kinds", "rocm:device,cuda:device,system,cuda:tape");
    MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", "cuda:managed,system");
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://SELF", &group);
    MPI_Comm_create_from_group(group, "kinds", info, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Win_create_dynamic(info, comm, &win);
    ASSERT_EQ(MPI_File_open(comm, "/proc/self/exe", MPI_MODE_RDONLY, info, &file), MPI_SUCCESS);
    MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", "system,rocm");
    MPI_Comm_set_info(comm, info);

    const auto values = [&](const char* key) {
        MPI_Info infos[3];
        MPI_Comm_get_info(comm, &infos[0]), MPI_Win_get_info(win, &infos[1]), MPI_File_get_info(file, &infos[2]);
        return std::vector{take_value(infos[0], key), take_value(infos[1], key), take_value(infos[2], key)};
    };
    MPI_Session_get_info(session, &used);
    EXPECT_EQ(take_value(used), "cuda:device,system,mpi,cuda");
    EXPECT_EQ(values("mpi_memory_alloc_kinds"), std::vector<std::string>(3, "cuda:device,system,mpi,cuda"));
    EXPECT_EQ(values("mpi_assert_memory_alloc_kinds"), std::vector<std::string>(3, "cuda:managed,system"));
    MPI_File_close(&file), MPI_Win_free(&win), MPI_Comm_free(&comm), MPI_Group_free(&group), MPI_Info_free(&info);
    MPI_Session_finalize(&session);
}
