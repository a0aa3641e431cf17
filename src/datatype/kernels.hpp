// The loops of the predefined reductions, and which of them the standard allows on which type.
#pragma once

#include "datatype/op.hpp"

namespace tern {

// Null if the operation does not apply to the type. The kernel works on packed elements: a pair has no padding.
Kernel select_kernel(PredefinedOp op, Predefined element);

}  // namespace tern
