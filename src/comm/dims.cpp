#include "comm/dims.hpp"

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "base/types.hpp"

namespace tern {
namespace {

std::vector<int> ascending_primes(int number) {
    std::vector<int> primes;
    for (int prime = 2; prime <= number / prime; ++prime)
        for (; number % prime == 0; number /= prime) primes.push_back(prime);
    if (number > 1) primes.push_back(number);
    return primes;
}

std::vector<int> descending_divisors(int number) {
    std::vector<int> divisors;
    for (int divisor = 1; divisor <= number / divisor; ++divisor) {
        if (number % divisor != 0) continue;
        divisors.push_back(divisor);
        if (divisor != number / divisor) divisors.push_back(number / divisor);
    }
    std::sort(divisors.rbegin(), divisors.rend());
    return divisors;
}

// Whether base^exponent is at least `goal`.
bool power_reaches(Count base, std::size_t exponent, Count goal) {
    Count power = 1;
    for (; exponent > 0 && power < goal; --exponent) power *= base;
    return power >= goal;
}

// A branch-and-bound search through the ascending factorisations of a number, those with large factors first.
class EvenFactors {
public:
    EvenFactors(int product, std::size_t count, int largest_prime)
        : divisors_(descending_divisors(product)), trial_(count), largest_prime_(largest_prime) {
        choose(0, product, 2);
    }

    const std::vector<int>& best() const { return best_; }

private:
    // The largest factor with which the trial would have a narrower gap than the best so far.
    int factor_limit() const {
        return best_.empty() ? divisors_.front() : trial_.front() + (best_.back() - best_.front()) - 1;
    }

    void choose(std::size_t place, int remaining, int least) {
        const std::size_t places_left = trial_.size() - place;
        if (places_left == 1) {
            trial_.back() = remaining;
            best_ = trial_;
            return;
        }
        for (const int factor : divisors_) {
            if (factor < least) return;
            if (remaining % factor != 0 || power_reaches(factor, places_left, Count{remaining} + 1)) continue;
            trial_[place] = factor;
            if (factor_limit() < largest_prime_ || !power_reaches(factor_limit(), places_left - 1, remaining / factor))
                return;
            choose(place + 1, remaining / factor, factor);
        }
    }

    std::vector<int> divisors_;
    std::vector<int> trial_;
    std::vector<int> best_;
    int largest_prime_;
};

// At most `count` factors, in ascending order; the others are 1.
std::vector<int> even_factors(int product, std::size_t count) {
    std::vector<int> primes = ascending_primes(product);
    if (primes.size() <= count) return primes;
    return EvenFactors(product, count, primes.back()).best();
}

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

    const std::vector<int> factors = even_factors(remaining, open);
    auto next = factors.rbegin();
    for (int& extent : dims)
        if (extent == 0) extent = next == factors.rend() ? 1 : *next++;
}

}  // namespace tern
