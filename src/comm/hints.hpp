// The info hints that a communicator keeps: the standard's assertions. Other keys are ignored.
#pragma once

#include <cstdint>

#include "base/info.hpp"

namespace tern {

// The kinds of memory that any call takes, as the value of "mpi_memory_alloc_kinds".
inline constexpr std::string_view supported_memory_kinds = "mpi,system";

class Hints {
public:
    // Changes the hints for which `info`, which may be null, has a legal value.
    void update(const Info* info);
    Ref<Info> describe() const;

private:
    std::uint8_t asserted_ = 0;  // a bit for each assertion
};

}  // namespace tern
