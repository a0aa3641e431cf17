#include "comm/dims.hpp"

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "base/types.hpp"

namespace tern {
namespace {

std::vector<int> ascending_divisors(int number) {
    std::vector<int> divisors;
    for (int divisor = 1; divisor <= number / divisor; ++divisor) {
        if (number % divisor != 0) continue;
        divisors.push_back(divisor);
        if (divisor != number / divisor) divisors.push_back(number / divisor);
    }
    std::sort(divisors.begin(), divisors.end());
    return divisors;
}

// Whether base^exponent is at least `goal`.
bool power_reaches(Count base, std::size_t exponent, Count goal) {
    Count power = 1;
    for (; exponent > 0 && power < goal; --exponent) power *= base;
    return power >= goal;
}

// A branch-and-bound search through the factorisations of a number, in lexicographic order.
class EvenFactors {
public:
    // An int has at most 30 prime factors, so every factor from the 31st on is 1.
    static constexpr std::size_t most = 31;

    EvenFactors(int product, std::size_t count) : divisors_(ascending_divisors(product)), trial_(count) {
        choose(0, product, product);
    }

    const std::vector<int>& best() const { return best_; }

private:
    // How large the smallest factor must be for the trial to beat the best so far, whose largest is no larger.
    int least_improving_factor() const {
        return best_.empty() ? 1 : best_.back() + std::max(trial_.front() - best_.front(), 1);
    }

    void choose(std::size_t place, int remaining, int limit) {
        const std::size_t places_left = trial_.size() - place;
        if (places_left == 0) {
            best_ = trial_;
            return;
        }
        for (const int factor : divisors_) {
            if (factor > limit || factor > remaining) return;
            if (remaining % factor != 0 || !power_reaches(factor, places_left, remaining)) continue;
            trial_[place] = factor;
            const int least_factor = least_improving_factor();
            if (factor < least_factor) continue;
            if (power_reaches(least_factor, places_left - 1, Count{remaining / factor} + 1)) return;
            choose(place + 1, remaining / factor, factor);
        }
    }

    std::vector<int> divisors_;
    std::vector<int> trial_;
    std::vector<int> best_;
};

}  // namespace

void create_dims(int nodes, std::span<int> dims) {
    if (nodes < 1) fail(ErrorClass::arg, "a grid needs at least 1 node, not {}", nodes);
    int remaining = nodes;
    std::size_t open = 0;
    for (const int extent : dims) {
        if (extent < 0) fail(ErrorClass::dims, "the extent {} is negative", extent);
        if (extent == 0)
            ++open;
        else if (remaining % extent == 0)
            remaining /= extent;
        else
            fail(ErrorClass::dims, "the product of the given extents does not divide {} nodes", nodes);
    }
    if (open == 0) {
        if (remaining == 1) return;
        fail(ErrorClass::dims, "the extents give {} nodes, not {}, and none is 0 for the call to choose",
             nodes / remaining, nodes);
    }

    const EvenFactors factors(remaining, std::min(open, EvenFactors::most));
    auto next = factors.best().begin();
    for (int& extent : dims)
        if (extent == 0) extent = next == factors.best().end() ? 1 : *next++;
}

}  // namespace tern
