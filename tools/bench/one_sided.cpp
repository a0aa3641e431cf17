// One-sided operations. Each rank works on the next one's window, and reads back what it wrote.
#include "payload.hpp"

namespace bench {
namespace {

enum class Memory { allocated, created };
enum class Access { put_get, lock_put_get, accumulate, fetch_and_op, compare_and_swap };

class Remote : public Trial {
public:
    Remote(Size size, Access access, Memory memory)
        : size_(size), access_(access), extent_(size), data_(size, memory == Memory::created ? 3 : 2) {
        if (memory == Memory::created) {
            MPI_Win_create(data_[2], size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window_);
        } else {
            void* base = nullptr;
            // Unless the size is a multiple of 16, MPICH 4.0 returns a base at which its own operations do not land.
            MPI_Win_allocate((size + 15) / 16 * 16, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window_);
            if (size > 0) std::memset(base, 0, size);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        if (access != Access::lock_put_get) MPI_Win_lock_all(0, window_);
    }
    ~Remote() override {
        if (access_ != Access::lock_put_get) MPI_Win_unlock_all(window_);
        MPI_Win_free(&window_);
    }

    void step(std::uint64_t round) override {
        switch (access_) {
            case Access::put_get:
            case Access::lock_put_get: return put_and_get(round);
            case Access::accumulate: return accumulate();
            case Access::fetch_and_op:
            case Access::compare_and_swap: return count_up();
        }
    }

private:
    template <class Operation>
    void complete(Operation operation) {
        const bool locks = access_ == Access::lock_put_get;
        if (locks) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target_, 0, window_);
        operation();
        locks ? MPI_Win_unlock(target_, window_) : MPI_Win_flush(target_, window_);
    }

    void put_and_get(std::uint64_t round) {
        const int count = extent_.count;
        data_.stamp(0, round);
        complete([&] { MPI_Put(data_[0], count, extent_.type, target_, 0, count, extent_.type, window_); });
        complete([&] { MPI_Get(data_[1], count, extent_.type, target_, 0, count, extent_.type, window_); });
        data_.check(1, round);
    }

    void accumulate() {
        const int count = count_of_doubles(size_);
        data_.stamp_numbers(0, 1);
        complete([&] {
            MPI_Get_accumulate(data_[0], count, MPI_DOUBLE, data_[1], count, MPI_DOUBLE, target_, 0, count, MPI_DOUBLE,
                               MPI_SUM, window_);
        });
        data_.check_numbers(1, static_cast<double>(steps_++));
    }

    void count_up() {
        const std::int64_t one = 1;
        const std::int64_t next = steps_ + 1;
        std::int64_t before = -1;
        complete([&] {
            access_ == Access::fetch_and_op
                ? MPI_Fetch_and_op(&one, &before, MPI_INT64_T, target_, 0, MPI_SUM, window_)
                : MPI_Compare_and_swap(&next, &steps_, &before, MPI_INT64_T, target_, 0, window_);
        });
        expect(before == steps_++);
    }

    Size size_;
    Access access_;
    Extent extent_;
    Blocks data_;
    MPI_Win window_ = MPI_WIN_NULL;
    int target_ = (rank + 1) % ranks;
    std::int64_t steps_ = 0;
};

}  // namespace

void add_one_sided(Benchmarks& all) {
    for (const Memory memory : {Memory::allocated, Memory::created}) {
        const auto add = [&](const std::string& name, const char* description, Access access, Sizes sizes,
                             int operations) {
            all.push_back({name + (memory == Memory::created ? "-created" : ""), description,
                           maker<Remote>(access, memory), 3, sizes, 1, Unit::microseconds, operations});
        };
        add("put-get", "MPI_Put or MPI_Get, with a flush", Access::put_get, {}, 2);
        add("lock-put-get", "MPI_Put or MPI_Get, under an exclusive lock", Access::lock_put_get, {}, 2);
        add("accumulate", "MPI_Get_accumulate, with a flush", Access::accumulate, {8, 1 << 20, 8}, 1);
        add("fetch-and-op", "with a flush", Access::fetch_and_op, {8, 8, 8}, 1);
        add("compare-and-swap", "with a flush", Access::compare_and_swap, {8, 8, 8}, 1);
    }
}

}  // namespace bench
