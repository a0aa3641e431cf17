// Datatypes in a form that can be sent to another process. The form grows with the layout, not with the data.
#pragma once

#include <span>

#include "datatype/datatype.hpp"

namespace tern {

std::vector<std::byte> serialise(const Datatype& type);
// As one item of bytes, with no extent.
std::vector<std::byte> serialise(const Loop& layout);

// A committed type with the same layout, bounds and element(), except that a mixture of elements becomes bytes.
// Any alignment will do. Its size and bounds are worked out anew from the layout, so they can be trusted whatever
// the input; a malformed one throws.
Ref<Datatype> deserialise(std::span<const std::byte> serialised);

}  // namespace tern
