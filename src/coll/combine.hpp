// Receives operands and combines them. Predefined operations read them straight out of the transport's memory.
#pragma once

#include <span>

#include "coll/call.hpp"

namespace tern::coll {

// Computes `out` from an incoming message and the `other` operand, piece by piece.
class CombiningSink final : public Sink {
public:
    enum class Incoming { left, right };

    CombiningSink() = default;
    CombiningSink(Kernel kernel, Incoming side, const Buffer& other, const Buffer& out)
        : kernel_(kernel), side_(side), other_(other.data()), out_(out.data()), element_size_(out.type->size()) {}

    void consume(Count offset, std::span<const std::byte> piece) override {
        const Count count = static_cast<Count>(piece.size()) / element_size_;
        if (side_ == Incoming::left)
            kernel_(piece.data(), other_ + offset, out_ + offset, count);
        else
            kernel_(other_ + offset, piece.data(), out_ + offset, count);
    }

private:
    Kernel kernel_;
    Incoming side_;
    const std::byte* other_;
    std::byte* out_;
    Count element_size_;
};

// Makes `out` the reduction of the operands: this rank's `own`, which may be `out`, and a message from each of the
// other ranks. They are taken one at a time in a fixed order, so the result does not depend on timing.
Task combine(Call& call, std::span<const int> operands, Buffer own, Buffer out, const Op& op);

}  // namespace tern::coll
