// GPU memory as a window, and as the origin and result of accesses to any window.
#include <algorithm>
#include <functional>

#include "gpu/device.hpp"

using namespace test;

namespace {

enum class Flavor { allocated, created, dynamic };

// Each rank's part starts as 0, 1, 2 and so on. All ranks hold locks on all parts.
class TestWindow {
public:
    TestWindow(Flavor flavor, Memory memory, int count)
        : flavor_(flavor), part_(memory, sequence(count)), bases_(size) {
        const MPI_Aint bytes = count * static_cast<MPI_Aint>(sizeof(int));
        if (flavor == Flavor::allocated) {
            int* base = nullptr;
            MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
            std::iota(base, base + count, 0);
        } else if (flavor == Flavor::created) {
            MPI_Win_create(part_.data(), bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
        } else {
            MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
            MPI_Win_attach(win, part_.data(), bytes);
            MPI_Get_address(part_.data(), &bases_[rank]);
        }
        MPI_Allgather(MPI_IN_PLACE, 1, MPI_AINT, bases_.data(), 1, MPI_AINT, MPI_COMM_WORLD);
        MPI_Win_lock_all(0, win);
    }

    ~TestWindow() {
        MPI_Win_unlock_all(win);
        MPI_Barrier(MPI_COMM_WORLD);
        if (flavor_ == Flavor::dynamic) MPI_Win_detach(win, part_.data());
        MPI_Win_free(&win);
    }

    MPI_Aint at(int target, int index = 0) const { return bases_[target] + index * static_cast<MPI_Aint>(sizeof(int)); }

    void complete() const {
        MPI_Win_flush_all(win);
        MPI_Barrier(MPI_COMM_WORLD);
    }

    // After all accesses so far, and before any later one.
    std::vector<int> own_part() const {
        complete();
        MPI_Win_sync(win);
        int *base = nullptr, found = 0;
        MPI_Win_get_attr(win, MPI_WIN_BASE, &base, &found);
        std::vector<int> values = flavor_ == Flavor::allocated ? std::vector(base, base + part_.size()) : part_.read();
        MPI_Barrier(MPI_COMM_WORLD);
        return values;
    }

    MPI_Win win = MPI_WIN_NULL;

private:
    Flavor flavor_;
    Array<int> part_;
    std::vector<MPI_Aint> bases_;
};

// The body gets a window and the kind of memory for its origins.
void for_each_window(int count, const std::function<void(const TestWindow&, Memory)>& body) {
    static int turn = 0;
    for (const Flavor flavor : {Flavor::allocated, Flavor::created, Flavor::dynamic}) {
        body(TestWindow(flavor, Memory::device, count), Memory::device);
        turn++;
        body(TestWindow(flavor, all_memories[(turn + rank) % 6], count), all_memories[(turn / 2 + 3 * rank) % 6]);
    }
}

struct EveryOther {
    explicit EveryOther(int count) {
        MPI_Type_vector(count, 1, 2, MPI_INT, &type);
        MPI_Type_commit(&type);
    }
    ~EveryOther() { MPI_Type_free(&type); }

    MPI_Datatype type = MPI_DATATYPE_NULL;
};

std::vector<int> changed(std::vector<int> values, int count, int stride, const std::function<int(int)>& value_of) {
    for (int i = 0; i < count; i++) values[i * stride] = value_of(i);
    return values;
}

}  // namespace

TEST(Windows, PutAndGet) {
    for (const int count : {1, 1000, 40'000})
        for_each_window(2 * count, [&](const TestWindow& window, Memory memory) {
            const EveryOther spaced(count);
            for (const int target : {rank, next_rank()}) {
                const int first = 7 + target;
                const Array out(memory, sequence(2 * count, first)), in(memory, 2 * count, -1);
                MPI_Put(out.data(), 2 * count, MPI_INT, target, window.at(target), 2 * count, MPI_INT, window.win);
                window.complete();
                MPI_Put(out.data(), count, MPI_INT, target, window.at(target), 1, spaced.type, window.win);
                const auto expected = [&](int owner) {
                    return changed(sequence(2 * count, 7 + owner), count, 2, [&](int i) { return 7 + owner + i; });
                };
                EXPECT_TRUE(window.own_part() == expected(rank));

                MPI_Get(in.data(), 1, spaced.type, target, window.at(target), 1, spaced.type, window.win);
                window.complete();
                EXPECT_TRUE(in.read() ==
                            changed(std::vector(2 * count, -1), count, 2, [&](int i) { return first + i; }));
                MPI_Request request = MPI_REQUEST_NULL;
                MPI_Rget(in.data(), 2 * count, MPI_INT, target, window.at(target), 2 * count, MPI_INT, window.win,
                         &request);
                MPI_Wait(&request, MPI_STATUS_IGNORE);
                EXPECT_TRUE(in.read() == expected(target));
                window.complete();
            }
        });
}

TEST(Windows, AccumulatesOfAllRanksAddUp) {
    for (const int count : {1, 10'000})
        for_each_window(2 * count, [&](const TestWindow& window, Memory memory) {
            const EveryOther spaced(count);
            const Array out(memory, sequence(2 * count)), old(memory, 2 * count, -1);
            for (int target = 0; target < size; target++)
                MPI_Accumulate(out.data(), count, MPI_INT, target, window.at(target), count, MPI_INT, MPI_SUM,
                               window.win);
            const std::vector<int> sums = changed(sequence(2 * count), count, 1, [](int i) { return i * (size + 1); });
            EXPECT_TRUE(window.own_part() == sums);

            const int target = next_rank();
            MPI_Get_accumulate(out.data(), 1, spaced.type, old.data(), 1, spaced.type, target, window.at(target), 1,
                               spaced.type, MPI_REPLACE, window.win);
            EXPECT_TRUE(window.own_part() == changed(sums, count, 2, [](int i) { return 2 * i; }));
            EXPECT_TRUE(old.read() ==
                        changed(std::vector(2 * count, -1), count, 2, [&](int i) { return sums[2 * i]; }));
        });
}

TEST(Windows, Atomics) {
    for_each_window(2, [](const TestWindow& window, Memory memory) {
        constexpr int rounds = 5;
        const Array one(memory, 1, 1), tickets(memory, rounds, -1);
        for (int round = 0; round < rounds; round++)
            MPI_Fetch_and_op(one.data(), tickets.data() + round, MPI_INT, 0, window.at(0), MPI_SUM, window.win);
        window.complete();
        std::vector<int> all(rounds * size);
        MPI_Allgather(tickets.data(), rounds, MPI_INT, all.data(), rounds, MPI_INT, MPI_COMM_WORLD);
        std::ranges::sort(all);
        EXPECT_EQ(all, sequence(rounds * size));

        const Array desired(memory, 1, 10 + rank), old(memory, 1, -1);
        MPI_Compare_and_swap(desired.data(), one.data(), old.data(), MPI_INT, 0, window.at(0, 1), window.win);
        window.complete();
        all.resize(size);
        MPI_Allgather(old.data(), 1, MPI_INT, all.data(), 1, MPI_INT, MPI_COMM_WORLD);
        const int winner = static_cast<int>(std::ranges::find(all, 1) - all.begin());
        EXPECT_EQ(std::ranges::count(all, 10 + winner), size - 1);
        EXPECT_EQ(window.own_part()[1], rank == 0 ? 10 + winner : 1);
    });
}

TEST(Windows, PairsWithPaddingAccumulateUnderFences) {
    struct Pair {
        double value;
        int index;
    };
    const Array<Pair> part(Memory::device, 3, {-1, -1}), own(Memory::device, 3, {1.0 * rank, 10 + rank});
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_create(part.data(), 3 * sizeof(Pair), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_fence(0, win);
    MPI_Accumulate(own.data(), 3, MPI_DOUBLE_INT, 0, 0, 3, MPI_DOUBLE_INT, MPI_MAXLOC, win);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
    for (const Pair& pair : part.read()) EXPECT_EQ(pair.index, rank == 0 ? 9 + size : -1);
}

TEST(Windows, AFailedCopyIsAnErrorOfTheFlush) {
    NEEDS_STAND_IN();
    constexpr int count = 100'000;
    const TestWindow window(Flavor::created, Memory::device, count);
    const Array data(Memory::device, count, 0);
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    for (const int failing : {0, 1}) {
        if (rank == failing) fail_driver_call("cuStreamSynchronize", 214, 1);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0) {
            failing == 0 ? MPI_Get(data.data(), count, MPI_INT, 1, 0, count, MPI_INT, window.win)
                         : MPI_Put(data.data(), count, MPI_INT, 1, 0, count, MPI_INT, window.win);
            const std::string text = text_of(MPI_Win_flush(1, window.win));
            EXPECT_NE(text.find("CUDA_ERROR_ECC_UNCORRECTABLE"), std::string::npos) << text;
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
}
