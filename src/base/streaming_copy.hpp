// Copies with stores that go past the caches, straight to memory.
#pragma once

#include <cstddef>

namespace tern {

// Where this is false, streaming_copy() is memcpy.
#ifdef __SSE2__
inline constexpr bool has_streaming_stores = true;
#else
inline constexpr bool has_streaming_stores = false;
#endif

// The stores are ordered before any that follow.
void streaming_copy(std::byte* to, const std::byte* from, std::size_t size);

}  // namespace tern
