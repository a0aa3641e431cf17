// Compares the type signatures of a message and its receive. The sender's travels as 31 bits of the message's note:
// the basic type if there is only one, and otherwise a hash.
#pragma once

#include <optional>

#include "datatype/buffer.hpp"
#include "tool/check/findings.hpp"

namespace tern::tool {

// Of the first `bytes` of the buffer's data. The top bit is clear.
std::uint32_t signature_digest(const Buffer& buffer, Count bytes);

struct SignatureMismatch {
    Severity severity;
    std::string_view sent, received;
};

std::optional<SignatureMismatch> compare_signatures(std::uint32_t note, Count bytes, const Buffer& receiver);

}  // namespace tern::tool
