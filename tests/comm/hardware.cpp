#include <sched.h>

#include "comm/members.hpp"

namespace test {
namespace {

// Binds the thread to one of its processors for a scope.
class Pinned {
public:
    Pinned() {
        sched_getaffinity(0, sizeof before_, &before_);
        for (int skip = rank % CPU_COUNT(&before_); !CPU_ISSET(processor, &before_) || skip-- > 0;) ++processor;
        cpu_set_t one{};
        CPU_SET(processor, &one);
        sched_setaffinity(0, sizeof one, &one);
    }
    ~Pinned() { sched_setaffinity(0, sizeof before_, &before_); }

    bool had_several() const { return CPU_COUNT(&before_) > 1; }

    int processor = 0;

private:
    cpu_set_t before_{};
};

Members part_for(int split_type, MPI_Info info) {
    Comm part;
    MPI_Comm_split_type(MPI_COMM_WORLD, split_type, 0, info, &part.handle);
    return part.handle == MPI_COMM_NULL ? Members{} : Group(part.handle).members();
}

Members part_for(const char* resource) {
    return part_for(MPI_COMM_TYPE_HW_GUIDED, Info("mpi_hw_resource_type", resource).handle);
}

std::string bound_within(const char* resource) {
    Info hardware;
    MPI_Get_hw_resource_info(&hardware.handle);
    return hardware[resource];
}

TEST(Hardware, GuidedSplitsFollowTheBinding) {
    const Members machine = part_for(MPI_COMM_TYPE_SHARED, MPI_INFO_NULL);
    EXPECT_EQ(part_for("mpi_shared_memory"), machine);
    EXPECT_EQ(part_for("hwloc://Machine"), machine);
    EXPECT_EQ(part_for("abacus"), Members{});
    EXPECT_EQ(part_for(MPI_COMM_TYPE_HW_GUIDED, MPI_INFO_NULL), Members{});

    const bool unpinned = Pinned().had_several();
    EXPECT_EQ(part_for("hwloc://PU").empty(), unpinned);
    EXPECT_EQ(bound_within("hwloc://PU"), unpinned ? "false" : "true");

    const Pinned pinned;
    std::vector<int> processors(size);
    MPI_Allgather(&pinned.processor, 1, MPI_INT, processors.data(), 1, MPI_INT, MPI_COMM_WORLD);
    Members sharing = machine;
    std::erase_if(sharing, [&](int each) { return processors[each] != pinned.processor; });
    EXPECT_EQ(part_for("hwthread"), sharing);
    EXPECT_EQ(bound_within("hwloc://PU"), "true");
    EXPECT_EQ(bound_within("hwloc://NUMANode"), "true");
}

TEST(Hardware, AnUnguidedSplitNamesAProperPart) {
    const Pinned pinned;
    const bool divisible = std::ssize(part_for("hwloc://PU")) < size;
    const Info info("other", "key");
    const Members part = part_for(MPI_COMM_TYPE_HW_UNGUIDED, info.handle);
    EXPECT_EQ(part.empty(), !divisible);
    EXPECT_LT(std::ssize(part), size);
    EXPECT_EQ(part_for(info["mpi_hw_resource_type"].c_str()), part);
}

TEST(Hardware, ProcessSetsGuideASplit) {
    EXPECT_EQ(part_for(MPI_COMM_TYPE_RESOURCE_GUIDED, Info("mpi_pset_name", "mpi://WORLD").handle), sequence(size));
    EXPECT_EQ(part_for(MPI_COMM_TYPE_RESOURCE_GUIDED, Info("mpi_pset_name", "mpi://self").handle), Members{rank});
    EXPECT_EQ(part_for(MPI_COMM_TYPE_RESOURCE_GUIDED, Info("mpi_pset_name", "none").handle), Members{});
}

}  // namespace
}  // namespace test
