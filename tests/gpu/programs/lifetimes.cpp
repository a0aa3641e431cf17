// Drivers that come late, contexts that come and go, and ranks that die. These run on the stand-in only.
#include <sys/mman.h>

#include <csignal>
#include <thread>

#include "gpu/transfers.hpp"
#include "support/outside.hpp"

using namespace test;

namespace {

const bool is_loaded_first = std::getenv("LOAD_DRIVER_FIRST") && has_stand_in();

// Of mapped memory, only the driver can tell whose it is.
void pass_host_messages() {
    const std::vector<int> out = values_of(rank, long_count);
    static auto* const in =
        static_cast<int*>(mmap(nullptr, 4 * long_count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    for (const int count : {2, long_count}) pass_on(out.data(), count, MPI_INT, in, count, MPI_INT);
    EXPECT_EQ(std::vector(in, in + long_count), values_of(previous_rank(), long_count));
}

void* current_context() {
    void* context = nullptr;
    driver("cuCtxGetCurrent", &context);
    return context;
}

// The buffers are made in the current context, and MPI is called in another, or in none.
void pass_device_messages(void* context_for_mpi) {
    void* const own = current_context();
    for (const bool is_pooled : {false, true})
        for (const int count : {2, long_count}) {
            const std::size_t bytes = count * sizeof(int);
            std::vector<int> values = values_of(rank, count);
            int* data = nullptr;
            is_pooled ? driver("cuMemAllocAsync", &data, 2 * bytes, nullptr)
                      : driver("cuMemAlloc_v2", &data, 2 * bytes);
            driver("cuMemcpy", data, values.data(), bytes);
            driver("cuStreamSynchronize", nullptr);

            const Growth contexts("contexts_made");
            driver("cuCtxSetCurrent", context_for_mpi);
            pass_on(data, count, MPI_INT, data + count, count, MPI_INT);
            EXPECT_EQ(current_context(), context_for_mpi);
            EXPECT_EQ(contexts(), 0);
            driver("cuCtxSetCurrent", own);

            driver("cuMemcpy", values.data(), data + count, bytes);
            EXPECT_EQ(values, values_of(previous_rank(), count));
            driver("cuMemFree_v2", data);
        }
}

}  // namespace

TEST(LateDriver, IsNotSuspectedBehindTernsOwnLibraries) {
    MPI_Info info;
    MPI_Get_hw_resource_info(&info);
    MPI_Info_free(&info);
    const Variable general_sends("general_sends");
    for (int i = 0, value = 0; i < 1000; ++i) {
        MPI_Send(&i, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
        MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    }
    EXPECT_LT(general_sends.value(), 500);
}

TEST(LateDriver, IsNotLoadedByTernAndOtherLibrariesStillUnload) {
    ASSERT_FALSE(is_loaded_first);
    pass_host_messages();
    void* other = dlopen("libanl.so.1", RTLD_NOW);
    ASSERT_NE(other, nullptr);
    pass_host_messages();
    EXPECT_EQ(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), nullptr);
    dlclose(other);
    EXPECT_EQ(dlopen("libanl.so.1", RTLD_NOW | RTLD_NOLOAD), nullptr);
}

// No message comes between the other library's going and the driver's coming, so their number stays the same.
TEST(LateDriver, IsFoundWhenAnotherThreadLoadsItButIsNotInitialised) {
    std::thread([] { EXPECT_TRUE(has_stand_in()); }).join();
    pass_host_messages();
    EXPECT_GT(counted("cuPointerGetAttributes"), 0);
    EXPECT_EQ(counted("calls"), counted("cuPointerGetAttributes"));
}

TEST(Contexts, MayBeTheProgramsOwnAndBeDestroyed) {
    driver("cuInit", 0U);
    for (int round = 0; round < 2; ++round) {
        void* context = nullptr;
        driver("cuCtxCreate_v2", &context, 0U, 0);
        pass_device_messages(context);
        driver("cuCtxDestroy_v2", context);
    }
}

TEST(Contexts, MayBeReset) {
    for (int round = 0; round < 2; ++round) {
        void* context = nullptr;
        driver("cuDevicePrimaryCtxRetain", &context, 0);
        driver("cuCtxSetCurrent", context);
        pass_device_messages(context);
        driver("cuDevicePrimaryCtxReset_v2", 0);
    }
}

TEST(Contexts, NeedNotBeTheCurrentOne) {
    void* contexts[2];
    for (const int device : {0, 1}) driver("cuDevicePrimaryCtxRetain", &contexts[device], device);
    for (const int device : {0, 1}) {
        driver("cuCtxSetCurrent", contexts[device]);
        pass_device_messages(contexts[1 - device]);
        pass_device_messages(nullptr);
    }
}

// Rank 1 dies after announcing a message from device memory and one from pooled. They are received after that.
TEST(LostRanks, FailTheirDeviceTransfersAndNoOthers) {
    const ReturnErrors errors;
    const Array out(Memory::device, values_of(rank, long_count)), in(Memory::device, long_count, -1);
    const Array pooled(Memory::pooled, long_count, 1);
    MPI_Request requests[2];
    if (rank == 1) {
        MPI_Isend(out.data(), long_count, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(pooled.data(), long_count, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        std::raise(SIGKILL);
    }
    if (rank == 0) {
        MPI_Message messages[2];
        for (MPI_Message& message : messages) MPI_Mprobe(1, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Isend(out.data(), long_count, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(in.data(), long_count, MPI_INT, 1, 1, MPI_COMM_WORLD, &requests[1]);
        for (MPI_Request& request : requests) EXPECT_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
        for (MPI_Message& message : messages)
            EXPECT_ERROR(MPI_Mrecv(in.data(), long_count, MPI_INT, &message, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    }
    EXPECT_EQ(MPI_Sendrecv(out.data(), long_count, MPI_INT, 2 - rank, 0, in.data(), long_count, MPI_INT, 2 - rank, 0,
                           MPI_COMM_WORLD, MPI_STATUS_IGNORE),
              MPI_SUCCESS);
    EXPECT_EQ(in.read(), values_of(2 - rank, long_count));
}
