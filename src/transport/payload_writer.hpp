// Copies payloads into one receiver's ring, in whichever of two ways is faster for that pair of cores.
//
// Between cores that share a cache, plain stores win. Between chiplets or sockets, each plain store must first take its
// line back from the reader, and stores that go straight to memory win: 32 KiB each way took 5.4 us against 11.6.
// A virtual machine's topology does not tell which case holds, and ranks can move. So both ways are timed now and then.
#pragma once

#include <cstdint>

#include "base/copy.hpp"
#include "base/streaming_copy.hpp"
#include "base/types.hpp"

namespace tern::transport {

class PayloadWriter {
public:
    void copy(std::byte* to, const std::byte* from, std::size_t size) {
        if (has_streaming_stores && size >= least_streamed) return copy_long(to, from, size);
        copy_bytes(to, from, size);
    }

    bool streams() const { return votes_for_streaming_ > 0; }

private:
    // Below this, the wait for memory outweighs the gain even between far cores.
    static constexpr std::size_t least_streamed = 3_KiB;

    void copy_long(std::byte* to, const std::byte* from, std::size_t size);
    void copy_both_ways(std::byte* to, const std::byte* from, std::size_t size);

    std::uint8_t copies_ = 0;
    std::int8_t votes_for_streaming_ = 0;
};

}  // namespace tern::transport
