// The integer types and special values of the core. Each binding translates its own constants to these.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace tern {

using Count = std::int64_t;  // of elements or bytes
using Aint = std::int64_t;   // an address or a displacement

inline constexpr int any_source = -1;
inline constexpr int any_tag = -1;
inline constexpr int proc_null = -2;
inline constexpr int intercomm_root = -3;  // MPI_ROOT
inline constexpr int undefined = std::numeric_limits<int>::min();

inline constexpr std::size_t cache_line = 64;
// Processors fetch lines in pairs, so data that different cores write is kept this far apart.
inline constexpr std::size_t false_sharing_distance = 128;

constexpr Count operator""_KiB(unsigned long long count) { return static_cast<Count>(count) << 10; }
constexpr Count operator""_MiB(unsigned long long count) { return static_cast<Count>(count) << 20; }

// For the parts of a condition, which [[likely]] does not reach. A taken branch costs as much as several instructions.
[[gnu::always_inline]] constexpr bool likely(bool condition) { return __builtin_expect(condition, true); }
[[gnu::always_inline]] constexpr bool unlikely(bool condition) { return __builtin_expect(condition, false); }

template <class Integer>
constexpr Integer round_up(Integer value, Integer multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

// A process, named so that jobs can meet: `job` is random, `rank` counts within that job.
struct ProcessId {
    std::uint32_t job = 0;
    int rank = 0;

    friend constexpr bool operator==(ProcessId a, ProcessId b) {
        return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
    }
    constexpr std::uint64_t key() const { return std::uint64_t{job} << 32 | static_cast<std::uint32_t>(rank); }
};

}  // namespace tern
