// Converts between a buffer and the standard's portable representation, piece by piece: big-endian numbers of fixed
// sizes. An integer that is narrower there keeps its low bytes.
#pragma once

#include "datatype/buffer.hpp"
#include "datatype/signature.hpp"

namespace tern {

class External32Converter {
public:
    // The buffer's type must have data.
    explicit External32Converter(const Buffer& buffer) : buffer_(buffer), signature_(*buffer.type) {}

    // Both go on from where the last call ended, convert as many whole elements as the span and the buffer hold, and
    // return how many bytes of the span that is.
    Count encode(std::span<std::byte> external);
    Count decode(std::span<const std::byte> external);

    // How much of the buffer's packed stream is done.
    Count position() const { return position_; }

private:
    template <class Convert>
    Count convert_pieces(Count external_bytes, Convert convert);

    Buffer buffer_;
    SignatureCursor signature_;
    Count position_ = 0;
};

}  // namespace tern
