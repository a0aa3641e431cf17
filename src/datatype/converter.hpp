// Converts between a buffer and another representation of its basic elements, piece by piece.
#pragma once

#include "datatype/buffer.hpp"
#include "datatype/signature.hpp"

namespace tern {

class Converter {
public:
    // The buffer's type must have data.
    explicit Converter(const Buffer& buffer) : buffer_(buffer), signature_(*buffer.type) {}
    virtual ~Converter() = default;

    // Both go on from where the last call ended, convert as many whole elements as the span and the buffer hold, and
    // return how many bytes of the span that is.
    virtual Count encode(std::span<std::byte> external) = 0;
    virtual Count decode(std::span<const std::byte> external) = 0;

    // How much of the buffer's packed stream is done.
    Count position() const { return position_; }

protected:
    Buffer buffer_;
    SignatureCursor signature_;
    Count position_ = 0;
};

}  // namespace tern
