// The two floating-point formats of 16 bits, which our compilers do not all have. Arithmetic goes through float, which
// is wide enough that rounding twice gives the correctly rounded sum or product.
#pragma once

#include <bit>
#include <cstdint>

namespace tern {

// IEEE 754's binary16.
class Float16 {
public:
    Float16() = default;
    Float16(float value) {
        const auto sign = std::bit_cast<std::uint32_t>(value) >> 16 & 0x8000;
        const float magnitude = __builtin_fabsf(value);
        const auto wide = std::bit_cast<std::uint32_t>(magnitude);
        if (!(magnitude < 0x1p16F)) {
            bits_ = sign | (__builtin_isnan(value) ? 0x7e00 : 0x7c00);
        } else if (magnitude < 0x1p-14F) {
            // The last place of 0.5 is that of a subnormal result, so the addition does the rounding.
            bits_ = sign | (std::bit_cast<std::uint32_t>(magnitude + 0.5F) & 0x7ff);
        } else {
            const std::uint32_t rounded = (wide + 0xfff + (wide >> 13 & 1)) >> 13;
            bits_ = sign | (rounded - (bias_difference << 10));
        }
    }

    operator float() const {
        const std::uint32_t fraction = bits_ & 0x3ff;
        const std::uint32_t exponent = bits_ >> 10 & 0x1f;
        const std::uint32_t wide_exponent = exponent == 0x1f ? 0xff : exponent + bias_difference;
        const float magnitude = exponent == 0 ? static_cast<float>(fraction) * 0x1p-24F
                                              : std::bit_cast<float>(wide_exponent << 23 | fraction << 13);
        return bits_ & 0x8000 ? -magnitude : magnitude;
    }

private:
    static constexpr std::uint32_t bias_difference = 127 - 15;

    std::uint16_t bits_;
};

// The upper half of a float.
class BFloat16 {
public:
    BFloat16() = default;
    BFloat16(float value) {
        const auto wide = std::bit_cast<std::uint32_t>(value);
        bits_ = __builtin_isnan(value) ? 0x7fc0 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
    }

    operator float() const { return std::bit_cast<float>(std::uint32_t{bits_} << 16); }

private:
    std::uint16_t bits_;
};

}  // namespace tern
