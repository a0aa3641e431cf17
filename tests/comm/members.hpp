// Describes groups and communicators by the world ranks of their members, so that a list of integers can model them.
#pragma once

#include <algorithm>

#include "support/test.hpp"

namespace test {

using Members = std::vector<int>;

inline int rank_in(MPI_Comm comm) {
    int rank = -1;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

inline int place_in(const Members& members, int world_rank) {
    const auto found = std::find(members.begin(), members.end(), world_rank);
    return found == members.end() ? MPI_UNDEFINED : static_cast<int>(found - members.begin());
}

// Owns a group handle.
struct Group {
    Group() = default;
    explicit Group(MPI_Comm comm) { MPI_Comm_group(comm, &handle); }
    explicit Group(const Members& members) {
        MPI_Group_incl(Group(MPI_COMM_WORLD).handle, members.size(), members.data(), &handle);
    }
    Group(const Group&) = delete;
    ~Group() {
        if (handle != MPI_GROUP_NULL) MPI_Group_free(&handle);
    }

    Members members() const {
        int count = -1;
        MPI_Group_size(handle, &count);
        Members members(count);
        MPI_Group_translate_ranks(handle, count, sequence(count).data(), Group(MPI_COMM_WORLD).handle, members.data());
        return members;
    }

    MPI_Group handle = MPI_GROUP_NULL;
};

// Owns a communicator handle.
struct Comm {
    Comm() = default;
    Comm(const Comm&) = delete;
    ~Comm() {
        if (handle != MPI_COMM_NULL) MPI_Comm_free(&handle);
    }

    MPI_Comm handle = MPI_COMM_NULL;
};

// Owns an info handle.
struct Info {
    Info() = default;
    Info(const char* key, const char* value) {
        MPI_Info_create(&handle);
        MPI_Info_set(handle, key, value);
    }
    Info(const Info&) = delete;
    ~Info() {
        if (handle != MPI_INFO_NULL) MPI_Info_free(&handle);
    }

    std::string operator[](const char* key) const {
        char value[64] = "absent";
        int length = sizeof value, found = 0;
        MPI_Info_get_string(handle, key, &length, value, &found);
        return value;
    }

    MPI_Info handle = MPI_INFO_NULL;
};

// Some of the world's ranks: in order, in reverse or shuffled.
inline Members random_members(Random& random, int least = 0) {
    Members members = sequence(size);
    std::shuffle(members.begin(), members.end(), random.engine());
    members.resize(random.between(least, size));
    if (random.one_in(2)) std::sort(members.begin(), members.end());
    if (random.one_in(3)) std::reverse(members.begin(), members.end());
    return members;
}

// Checks the group of an intracommunicator, and that its traffic reaches the same processes.
inline void expect_members(MPI_Comm comm, const Members& members) {
    if (place_in(members, rank) == MPI_UNDEFINED) {
        EXPECT_EQ(comm, MPI_COMM_NULL);
        return;
    }
    EXPECT_EQ(Group(comm).members(), members);
    EXPECT_EQ(rank_in(comm), place_in(members, rank));
    Members answered(members.size());
    MPI_Allgather(&rank, 1, MPI_INT, answered.data(), 1, MPI_INT, comm);
    EXPECT_EQ(answered, members);
}

// The same for an intercommunicator.
inline void expect_sides(MPI_Comm comm, const Members& local, const Members& remote) {
    if (place_in(local, rank) == MPI_UNDEFINED || remote.empty()) {
        EXPECT_EQ(comm, MPI_COMM_NULL);
        return;
    }
    int inter = 0, remote_size = 0;
    MPI_Comm_test_inter(comm, &inter);
    EXPECT_TRUE(inter);
    MPI_Comm_remote_size(comm, &remote_size);
    EXPECT_EQ(remote_size, static_cast<int>(remote.size()));
    EXPECT_EQ(Group(comm).members(), local);
    Group remote_group;
    MPI_Comm_remote_group(comm, &remote_group.handle);
    EXPECT_EQ(remote_group.members(), remote);
    Members answered(remote.size());
    MPI_Allgather(&rank, 1, MPI_INT, answered.data(), 1, MPI_INT, comm);
    EXPECT_EQ(answered, remote);
}

// A random color and key for each rank of the world.
class Split {
public:
    explicit Split(Random& random) {
        const int colors = random.between(1, 3), keys = random.between(0, 4);
        for (int each = 0; each < size; ++each) {
            colors_.push_back(random.one_in(6) ? MPI_UNDEFINED : 1'000'000'000 * random.between(0, colors - 1));
            keys_.push_back(500'000'000 * random.between(-keys, keys));
        }
    }

    void apply(MPI_Comm comm, Comm& part) const { MPI_Comm_split(comm, colors_[rank], keys_[rank], &part.handle); }

    // Those of `members` that have the caller's color, in their new order.
    Members part_of(Members members) const {
        std::erase_if(members,
                      [&](int each) { return colors_[each] != colors_[rank] || colors_[each] == MPI_UNDEFINED; });
        std::stable_sort(members.begin(), members.end(), [&](int a, int b) { return keys_[a] < keys_[b]; });
        return members;
    }

private:
    std::vector<int> colors_, keys_;
};

inline int compare(MPI_Comm first, MPI_Comm second) {
    int result = -1;
    MPI_Comm_compare(first, second, &result);
    return result;
}

}  // namespace test
