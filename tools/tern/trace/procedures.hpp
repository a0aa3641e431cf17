// What the name of a procedure tells of the events in its calls.
#pragma once

#include <optional>
#include <string_view>

#include "tern/trace/otf2.hpp"

namespace tern::command {

struct ProcedureKind {
    static ProcedureKind of(std::string_view procedure);

    std::optional<OTF2_CollectiveOp> collective;
    bool is_nonblocking = false;
    bool is_buffered = false;  // its request is complete from the start
    bool is_fence = false;
    bool meets_last = false;  // its own collective follows others, in which not all ranks need take part
};

}  // namespace tern::command
