// The processes that have died, as far as this one has heard. All processes under one mpiexec hear of them in the same
// order, so a number names a loss, and a count names all that a process knows.
#pragma once

#include <optional>

#include "base/error.hpp"
#include "base/types.hpp"

namespace tern {

// Read these under any shard. Adding takes all.
class Losses {
public:
    Count count() const { return count_; }
    ProcessId operator[](Count number) const;
    std::optional<Count> number_of(ProcessId process) const;

    void add(ProcessId process);

private:
    struct Log;

    Count count_ = 0;
    Log* log_ = nullptr;
};

constinit inline Losses losses;

inline bool has_failed(ProcessId process) { return unlikely(losses.count() > 0) && losses.number_of(process); }

// For an operation that needs a lost process.
Error failure_of(ProcessId process);

}  // namespace tern
