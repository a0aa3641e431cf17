#include "datatype/external32.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace tern {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr Count conversion_piece_bytes = 4_KiB;

// The numbers in some elements of one basic type.
struct Numbers {
    Numbers(const PredefinedFacts& facts, Count elements) : kind(facts.number) {
        const int parts = facts.group == TypeGroup::complex ? 2 : 1;
        count = elements * parts;
        size = facts.size / parts;
        external_size = facts.external_size / parts;
    }

    Number kind;
    Count count, size, external_size;
};

// A long double travels as an IEEE number of 128 bits.
template <class From, class To>
void convert_in_place(std::byte* number, std::size_t significant_bytes) {
    From value;
    std::memcpy(&value, number, sizeof value);
    const auto converted = static_cast<To>(value);
    std::memset(number, 0, sizeof converted);
    std::memcpy(number, &converted, significant_bytes);
}

void encode_numbers(const Numbers& numbers, std::byte* native, std::byte* external) {
    for (Count i = 0; i < numbers.count; ++i, native += numbers.size, external += numbers.external_size) {
        if (numbers.kind == Number::long_double) convert_in_place<long double, Float128>(native, sizeof(Float128));
        std::reverse_copy(native, native + numbers.external_size, external);
    }
}

void decode_numbers(const Numbers& numbers, const std::byte* external, std::byte* native) {
    for (Count i = 0; i < numbers.count; ++i, native += numbers.size, external += numbers.external_size) {
        std::byte* high_bytes = std::reverse_copy(external, external + numbers.external_size, native);
        const bool negative = numbers.kind == Number::int64 && external[0] >= std::byte{0x80};
        std::fill(high_bytes, native + numbers.size, negative ? std::byte{0xff} : std::byte{0});
        if (numbers.kind == Number::long_double) convert_in_place<Float128, long double>(native, long_double_bytes);
    }
}

}  // namespace

template <class Convert>
Count External32Converter::convert_pieces(Count external_bytes, Convert convert) {
    std::byte stage[conversion_piece_bytes];
    for (Count done = 0;;) {
        const PredefinedFacts& facts = facts_of(signature_.element());
        const Count native_bytes = std::min(conversion_piece_bytes, buffer_.bytes() - position_);
        const Count elements = std::min(
            {signature_.available(), native_bytes / facts.size, (external_bytes - done) / facts.external_size});
        if (elements == 0) return done;
        convert(Numbers(facts, elements), std::span(stage, elements * facts.size), done);
        signature_.advance(elements);
        position_ += elements * facts.size;
        done += elements * facts.external_size;
    }
}

Count External32Converter::encode(std::span<std::byte> external) {
    return convert_pieces(std::ssize(external), [&](const Numbers& numbers, std::span<std::byte> native, Count at) {
        buffer_.pack(position_, native);
        encode_numbers(numbers, native.data(), &external[at]);
    });
}

Count External32Converter::decode(std::span<const std::byte> external) {
    return convert_pieces(std::ssize(external), [&](const Numbers& numbers, std::span<std::byte> native, Count at) {
        decode_numbers(numbers, &external[at], native.data());
        buffer_.unpack(position_, native);
    });
}

}  // namespace tern
