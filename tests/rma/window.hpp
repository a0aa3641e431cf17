// A zeroed window of each kind, which tests address alike.
#pragma once

#include <cstring>

#include "support/test.hpp"

namespace test {

// In a mixed window, only the odd ranks' memory can be mapped.
enum class Kind { allocate, shared, create, alloc_mem, mixed, dynamic };

// The ranks that share memory with this one.
class Machine {
public:
    Machine() {
        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
        MPI_Comm_rank(comm, &rank);
        MPI_Comm_size(comm, &size);
    }
    ~Machine() { MPI_Comm_free(&comm); }
    Machine(const Machine&) = delete;

    MPI_Comm comm;
    int rank;
    int size;
};

// The tests set TERN_TRANSPORT only on one machine.
inline bool all_can_share_memory() { return Machine().size == size || std::getenv("TERN_TRANSPORT"); }

template <class T>
class Window {
public:
    Window(Kind kind, MPI_Aint count) : kind_(kind), origins_(size) {
        const MPI_Aint bytes = count * sizeof(T);
        if (kind == Kind::allocate) {
            MPI_Win_allocate(bytes, sizeof(T), MPI_INFO_NULL, MPI_COMM_WORLD, &data, &handle_);
        } else if (kind == Kind::shared) {
            MPI_Win_allocate_shared(bytes, sizeof(T), MPI_INFO_NULL, MPI_COMM_WORLD, &data, &handle_);
        } else {
            own_.resize(count);
            data = own_.data();
            if (uses_alloc_mem()) MPI_Alloc_mem(bytes, MPI_INFO_NULL, &data);
            std::copy_n(std::vector<T>(count).data(), count, data);
            kind == Kind::dynamic ? attach(bytes)
                                  : MPI_Win_create(data, bytes, sizeof(T), MPI_INFO_NULL, MPI_COMM_WORLD, &handle_);
        }
    }
    ~Window() {
        MPI_Win_free(&handle_);
        if (uses_alloc_mem()) MPI_Free_mem(data);
    }
    Window(const Window&) = delete;

    operator MPI_Win() const { return handle_; }

    // The displacement of a target's item, and the length of some items, in the window's units.
    MPI_Aint at(int target, MPI_Aint index) const { return origins_[target] + units(index); }
    MPI_Aint units(MPI_Aint count) const { return kind_ == Kind::dynamic ? count * sizeof(T) : count; }

    // Makes all ranks' passive epochs so far visible to loads. MPI_Win_sync also orders them for ThreadSanitizer.
    void settle() const {
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_sync(handle_);
    }

    T* data = nullptr;

private:
    bool uses_alloc_mem() const { return kind_ == Kind::alloc_mem || (kind_ == Kind::mixed && rank % 2 == 1); }

    int attach(MPI_Aint bytes) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &handle_);
        MPI_Win_attach(handle_, data, bytes);
        MPI_Get_address(data, &origins_[rank]);
        return MPI_Allgather(MPI_IN_PLACE, 0, MPI_AINT, origins_.data(), 1, MPI_AINT, MPI_COMM_WORLD);
    }

    Kind kind_;
    MPI_Win handle_ = MPI_WIN_NULL;
    std::vector<T> own_;
    std::vector<MPI_Aint> origins_;
};

// A suite of tests that run on each kind.
class EachKind : public testing::TestWithParam<Kind> {
    void SetUp() override {
        if (GetParam() == Kind::shared && !all_can_share_memory()) GTEST_SKIP();
    }
};

#define FOR_EACH_KIND(Suite)    \
    struct Suite : EachKind {}; \
    INSTANTIATE_TEST_SUITE_P(   \
        Kinds, Suite,           \
        testing::Values(Kind::allocate, Kind::shared, Kind::create, Kind::alloc_mem, Kind::mixed, Kind::dynamic))

// Some ranks of the world, as a group.
class Ranks {
public:
    explicit Ranks(const std::vector<int>& ranks) {
        MPI_Group world;
        MPI_Comm_group(MPI_COMM_WORLD, &world);
        MPI_Group_incl(world, static_cast<int>(ranks.size()), ranks.data(), &group_);
        MPI_Group_free(&world);
    }
    ~Ranks() { MPI_Group_free(&group_); }
    Ranks(const Ranks&) = delete;
    operator MPI_Group() const { return group_; }

private:
    MPI_Group group_;
};

}  // namespace test
