// What a job costs before it does any work, and what the machine has left.
#pragma once

#include "results.hpp"

namespace bench {

// `seconds` is how long this rank was in MPI_Init.
void print_start_up(double seconds, Printer& printer);

// Call this before any other benchmark. Each rank is one sample.
void print_memory(Printer& printer);

// The least that any rank can have of its machine's available memory.
Size available_share();

}  // namespace bench
