#include "base/streaming_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "base/types.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace tern {

// Only whole lines are streamed, since memory would have to be read to complete a part of one.
void streaming_copy(std::byte* to, const std::byte* from, std::size_t size) {
    std::size_t done = 0;
#ifdef __SSE2__
    done = std::min(size, -reinterpret_cast<std::uintptr_t>(to) % cache_line);
    std::memcpy(to, from, done);
    constexpr int vectors = cache_line / sizeof(__m128i);
    for (; done + cache_line <= size; done += cache_line) {
        const auto* source = reinterpret_cast<const __m128i*>(from + done);
        auto* target = reinterpret_cast<__m128i*>(to + done);
#pragma GCC unroll 4
        for (int i = 0; i < vectors; ++i) _mm_stream_si128(target + i, _mm_loadu_si128(source + i));
    }
    _mm_sfence();
#endif
    std::memcpy(to + done, from + done, size - done);
}

}  // namespace tern
