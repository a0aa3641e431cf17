// What a benchmark is. All of tern-bench is standard MPI-3, so that it builds against any MPI.
#pragma once

#include <mpi.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "options.hpp"

namespace bench {

inline int rank;  // in MPI_COMM_WORLD
inline int ranks;

// Copying to and from a device takes longer than a message, so there only steps that are not timed do it.
inline bool checks_payloads = true;

// One size of one benchmark, with its buffers. All ranks make, run and destroy it together.
class Trial {
public:
    Trial() = default;
    Trial(const Trial&) = delete;
    Trial& operator=(const Trial&) = delete;
    virtual ~Trial() = default;

    // Writes new payloads, moves them and checks them. `round` is never the same twice.
    virtual void step(std::uint64_t round) = 0;
};

enum class Unit { microseconds, megabytes_per_second, million_per_second };

struct Sizes {
    Size least = 8;
    Size most = 1 << 20;  // zero for a benchmark that has no size
    Size granule = 1;
};

struct Benchmark {
    std::string name;
    std::string description;
    std::function<std::unique_ptr<Trial>(Size)> make;
    Size buffers = 2;  // how many times the size a rank needs
    Sizes sizes{};
    int least_ranks = 1;
    Unit unit = Unit::microseconds;
    int operations = 1;  // in a step
    bool needs_threads = false;
    double computing_microseconds = 0;  // in a step, and left out of its time
};

template <class Kind, class... Arguments>
auto maker(Arguments... arguments) {
    return [=](Size size) -> std::unique_ptr<Trial> { return std::make_unique<Kind>(size, arguments...); };
}

using Benchmarks = std::vector<Benchmark>;

void add_point_to_point(Benchmarks& all);
void add_collectives(Benchmarks& all);
void add_one_sided(Benchmarks& all);
void add_overlap(Benchmarks& all);
void add_heap(Benchmarks& all);

// The ranks of the first half of the job are paired with those of the second. An odd one out gets MPI_PROC_NULL.
inline int partner() {
    return rank < ranks / 2 ? rank + ranks / 2 : rank < ranks / 2 * 2 ? rank - ranks / 2 : MPI_PROC_NULL;
}
inline bool leads() { return rank < ranks / 2; }

// Ends the job if a payload is wrong.
void expect(bool right);

}  // namespace bench
