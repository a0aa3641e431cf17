// The info hints that a communicator keeps: the standard's assertions. Other keys are ignored.
#pragma once

#include <cstdint>

#include "comm/memory_kinds.hpp"

namespace tern {

class Hints {
public:
    // Changes the hints for which `info`, which may be null, has a legal value.
    void update(const Info* info);
    Ref<Info> describe(const Group& group) const;

private:
    MemoryKinds memory_kinds_;
    std::uint8_t asserted_ = 0;  // a bit for each assertion
};

}  // namespace tern
