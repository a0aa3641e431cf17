// Computing on memory from malloc, whose settings an MPI may change.
#include <algorithm>

#include "benchmark.hpp"

namespace bench {
namespace {

constexpr int many_arrays = 24;

// Sums all arrays but the first into the first. With three arrays that is STREAM's "add".
class Sweep : public Trial {
public:
    Sweep(Size size, int count) : length_(size / 8) {
        for (int i = 0; i < count; ++i) arrays_.emplace_back(length_, 1.0);
    }

    void step(std::uint64_t round) override {
        if (length_ == 0) return;
        arrays_[1].back() = static_cast<double>(round);
        for (Size i = 0; i < length_; ++i) {
            double sum = 0;
            for (std::size_t k = 1; k < arrays_.size(); ++k) sum += arrays_[k][i];
            arrays_[0][i] = sum;
        }
        expect(arrays_[0].back() == static_cast<double>(round + arrays_.size() - 2));
    }

private:
    Size length_;
    std::vector<std::vector<double>> arrays_;
};

class Temporary : public Trial {
public:
    explicit Temporary(Size size) : length_(size / 8) {}

    void step(std::uint64_t round) override {
        const std::vector<std::uint64_t> scratch(length_, round);
        const volatile std::uint64_t* words = scratch.data();
        for (Size at = 0; at < length_; at += 512) expect(words[at] == round);
    }

private:
    Size length_;
};

}  // namespace

void add_heap(Benchmarks& all) {
    const Unit rate = Unit::megabytes_per_second;
    all.insert(all.end(),
               {{"heap-stream",
                 "a = b + c over arrays of this size",
                 maker<Sweep>(3),
                 3,
                 {256 << 10, 32 << 20, 8},
                 1,
                 rate,
                 3},
                {"heap-arrays",
                 "one loop over 24 arrays",
                 maker<Sweep>(many_arrays),
                 many_arrays,
                 {256 << 10, 4 << 20, 8},
                 1,
                 rate,
                 many_arrays},
                {"heap-temporary", "allocate, fill and free", maker<Temporary>(), 1, {3 << 20, 48 << 20, 8}, 1, rate}});
}

}  // namespace bench
