// Children run this same program, with one of its disabled tests as their part.
#include <filesystem>
#include <thread>

#include "survival/trial.hpp"

namespace test {
namespace {

int spawn(const std::string& part, int count, MPI_Comm parents, Comm& children) {
    std::string enable = "--gtest_also_run_disabled_tests", filter = "--gtest_filter=DISABLED_Child." + part;
    char* words[] = {enable.data(), filter.data(), nullptr};
    return MPI_Comm_spawn(std::filesystem::canonical("/proc/self/exe").c_str(), words, count, MPI_INFO_NULL, 0, parents,
                          &children.handle, MPI_ERRCODES_IGNORE);
}

MPI_Comm parents() {
    MPI_Comm comm;
    MPI_Comm_get_parent(&comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    return comm;
}

int size_of(MPI_Comm comm) {
    int count = -1;
    MPI_Comm_size(comm, &count);
    return count;
}

void expect_sum(MPI_Comm comm) {
    const int own = rank_in(comm), count = size_of(comm);
    int sum = -1;
    EXPECT_EQ(MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, comm), MPI_SUCCESS);
    EXPECT_EQ(sum, count * (count - 1) / 2);
}

// The first of the parents dies too, once both have worked together.
void merge_and_shrink(MPI_Comm both, bool is_child) {
    Comm merged, shrunken;
    EXPECT_EQ(MPI_Intercomm_merge(both, is_child, &merged.handle), MPI_SUCCESS);
    expect_sum(merged.handle);
    meet(merged.handle);
    if (rank_in(merged.handle) == 0) die();
    EXPECT_ERROR(MPI_Barrier(merged.handle), MPIX_ERR_PROC_FAILED);
    EXPECT_EQ(MPIX_Comm_shrink(merged.handle, &shrunken.handle), MPI_SUCCESS);
    EXPECT_EQ(size_of(shrunken.handle), size_of(merged.handle) - 1);
    expect_sum(shrunken.handle);
}

TEST(DISABLED_Death, IsMadeGoodByAChild) {
    const Trial comm;
    doom(comm);
    Comm shrunken, children;
    EXPECT_ERROR(spawn("Replaces", 1, comm, children), MPIX_ERR_PROC_FAILED);
    MPIX_Comm_shrink(comm, &shrunken.handle);
    EXPECT_EQ(spawn("Replaces", 1, shrunken.handle, children), MPI_SUCCESS);
    merge_and_shrink(children.handle, false);
}

TEST(DISABLED_Child, Replaces) { merge_and_shrink(parents(), true); }

TEST(DISABLED_Death, OfChildrenBeforeTheyStartLeavesTheParentsWhole) {
    const Trial comm;
    std::string option = "-c", script = "kill -KILL $$";
    char* words[] = {option.data(), script.data(), nullptr};
    Comm children;
    EXPECT_ERROR(MPI_Comm_spawn("sh", words, 2, MPI_INFO_NULL, 0, comm, &children.handle, MPI_ERRCODES_IGNORE),
                 MPIX_ERR_PROC_FAILED);
    expect_members(comm, sequence(size));
}

TEST(DISABLED_Death, EndsTheWaitAtAPort) {
    const Trial accepting, connecting;
    const int root = survivors()[0];
    char ports[2][MPI_MAX_PORT_NAME] = {};
    if (rank == root)
        for (char* each : ports) MPI_Open_port(MPI_INFO_NULL, each);
    meet(accepting);
    std::jthread client([&] {
        MPI_Comm made;
        EXPECT_ERROR(MPI_Comm_connect(ports[0], MPI_INFO_NULL, root, connecting, &made), MPIX_ERR_PROC_FAILED);
    });
    std::jthread server([&] {
        MPI_Comm made;
        EXPECT_ERROR(MPI_Comm_accept(ports[1], MPI_INFO_NULL, root, accepting, &made), MPIX_ERR_PROC_FAILED);
    });
    if (rank == victim()) die();
}

void outlive_first_child(MPI_Comm both, int local_size, int remote_size) {
    EXPECT_ERROR(MPI_Barrier(both), MPIX_ERR_PROC_FAILED);
    Comm shrunken, merged;
    EXPECT_EQ(MPIX_Comm_shrink(both, &shrunken.handle), MPI_SUCCESS);
    EXPECT_EQ(size_of(shrunken.handle), local_size);
    EXPECT_EQ(MPI_Intercomm_merge(shrunken.handle, 0, &merged.handle), MPI_SUCCESS);
    EXPECT_EQ(size_of(merged.handle), local_size + remote_size);
    expect_sum(merged.handle);
}

TEST(DISABLED_Death, OfOneChildLeavesTheOtherInUse) {
    const Trial comm;
    Comm children;
    EXPECT_EQ(spawn("LosesItsSibling", 2, comm, children), MPI_SUCCESS);
    meet(children.handle);
    outlive_first_child(children.handle, size, 1);
    EXPECT_EQ(MPI_Comm_disconnect(&children.handle), MPI_SUCCESS);
}

TEST(DISABLED_Child, LosesItsSibling) {
    MPI_Comm both = parents();
    int count = 0;
    MPI_Comm_remote_size(both, &count);
    doom(both, 0);
    outlive_first_child(both, 1, count);
    EXPECT_EQ(MPI_Comm_disconnect(&both), MPI_SUCCESS);
}

}  // namespace
}  // namespace test
