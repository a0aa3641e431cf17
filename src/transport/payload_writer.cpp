#include "transport/payload_writer.hpp"

#include <algorithm>
#include <atomic>

#include "base/system.hpp"

namespace tern::transport {
namespace {

// A trial costs about half a microsecond. The count is odd, so that trials fall on all pieces of regular messages.
constexpr int copies_per_trial = 47;
// One disturbed trial changes nothing.
constexpr int fewest_votes = -2, most_votes = 3;

Nanoseconds time_after_stores() {
    static constinit std::atomic<bool> fence = false;  // ThreadSanitizer does not take atomic_thread_fence
    fence.exchange(true, std::memory_order_seq_cst);
    return monotonic_time();
}

}  // namespace

void PayloadWriter::copy_long(std::byte* to, const std::byte* from, std::size_t size) {
    if (++copies_ == copies_per_trial) return copy_both_ways(to, from, size);
    streams() ? streaming_copy(to, from, size) : void(std::memcpy(to, from, size));
}

// Plain stores were measured at 0.5 to 0.8 times the streamed ones' time between near cores, and 1.1 to 1.5 between
// far.
void PayloadWriter::copy_both_ways(std::byte* to, const std::byte* from, std::size_t size) {
    copies_ = 0;
    const std::size_t half = size / 2 / cache_line * cache_line;
    const Nanoseconds start = time_after_stores();
    streaming_copy(to, from, half);
    const Nanoseconds middle = time_after_stores();
    std::memcpy(to + half, from + half, size - half);
    const int vote = 10 * (time_after_stores() - middle) > 9 * (middle - start) ? 1 : -1;
    votes_for_streaming_ = static_cast<std::int8_t>(std::clamp(votes_for_streaming_ + vote, fewest_votes, most_votes));
}

}  // namespace tern::transport
