// The standard's portable representation: big-endian numbers of fixed sizes.
// An integer that is narrower there keeps its low bytes.
#pragma once

#include "datatype/converter.hpp"

namespace tern {

class External32Converter final : public Converter {
public:
    using Converter::Converter;

    Count encode(std::span<std::byte> external) override;
    Count decode(std::span<const std::byte> external) override;

private:
    template <class Convert>
    Count convert_pieces(Count external_bytes, Convert convert);
};

}  // namespace tern
