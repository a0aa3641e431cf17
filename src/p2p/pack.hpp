// MPI_Pack and its relatives. Packed data is the bare packed stream, so it can also be received with a matching type.
#pragma once

#include <string_view>

#include "datatype/buffer.hpp"

namespace tern {

// Each of these returns the position after the data.
Count pack(const Buffer& from, void* packed, Count packed_size, Count position);
Count unpack(const void* packed, Count packed_size, Count position, const Buffer& to);
Count pack_external(std::string_view representation, const Buffer& from, void* packed, Count packed_size,
                    Count position);
Count unpack_external(std::string_view representation, const void* packed, Count packed_size, Count position,
                      const Buffer& to);

Count pack_size(Count count, const Datatype& type);
Count pack_external_size(std::string_view representation, Count count, const Datatype& type);

}  // namespace tern
