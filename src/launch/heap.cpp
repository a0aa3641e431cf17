#include "launch/heap.hpp"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/settings.hpp"
#include "launch/job.hpp"
#include "launch/machine.hpp"
#include "launch/text.hpp"

namespace tern::launch {
namespace {

// In the order of TERN_HEAP's choices.
enum class HeapSetting { tuned, system, keep };

constexpr Count first_heap_block = 1_MiB;
constexpr Count largest_heap_block = 64_MiB;
constexpr int heap_blocks_in_a_share = 16;
constexpr Count refaulted_to_raise = 32_MiB;
// Free memory may take this much, or this part of the memory in use if that is more.
constexpr Count held_bytes_allowed = 96_MiB;
constexpr int held_part_allowed = 12;
// Looking takes at most a two-hundredth of the time; it is slow in a heap of many small holes.
constexpr Nanoseconds least_time_between_looks = 10'000'000;
constexpr int time_between_looks_per_cost = 200;

bool user_has_tuned_malloc() {
    const char* tunables = std::getenv("GLIBC_TUNABLES");
    for (const char* name : {"malloc.mmap_", "malloc.trim_threshold", "malloc.top_pad"})
        if (tunables && std::string_view(tunables).find(name) != std::string_view::npos) return true;
    for (const char* name : {"MALLOC_MMAP_THRESHOLD_", "MALLOC_MMAP_MAX_", "MALLOC_TRIM_THRESHOLD_", "MALLOC_TOP_PAD_"})
        if (std::getenv(name)) return true;
    return false;
}

void serve_from_heap_below(Count bytes) {
    constexpr Count most_before_glibc_2_35 = 32_MiB;
    if (!mallopt(M_MMAP_THRESHOLD, static_cast<int>(bytes))) mallopt(M_MMAP_THRESHOLD, most_before_glibc_2_35);
    mallopt(M_TRIM_THRESHOLD, static_cast<int>(bytes + std::min(bytes, 16_MiB)));
}

Count bytes_in_use(const struct mallinfo2& use) { return static_cast<Count>(use.uordblks + use.hblkhd); }

// The second and third fields are the resident pages, and those of them that belong to files or shared memory.
Count private_resident_bytes() {
    const std::string table = read_file("/proc/self/statm").value_or("");
    const auto fields = split(table, " ");
    if (fields.size() < 3) return 0;
    return (to_number<Count>(fields[1]).value_or(0) - to_number<Count>(fields[2]).value_or(0)) * getpagesize();
}

}  // namespace

void Heap::tune() {
    if (!policy_.empty()) return;
    const auto wish = static_cast<HeapSetting>(setting(Setting::heap));
    if (user_has_tuned_malloc()) {
        policy_ = "the user's settings of malloc";
    } else if (wish == HeapSetting::system) {
        policy_ = "system";
    } else if (wish == HeapSetting::keep) {
        policy_ = "keep";
        mallopt(M_MMAP_MAX, 0);
        mallopt(M_TRIM_THRESHOLD, -1);
    } else {
        policy_ = "tuned";
        serve_from_heap_below(first_heap_block);
        next_look_ = coarse_time() + least_time_between_looks;
    }
}

Count Heap::held_bytes() const {
    const struct mallinfo2 use = mallinfo2();
    return std::clamp<Count>(private_resident_bytes() - bytes_in_use(use) - not_malloced_, 0,
                             static_cast<Count>(use.fordblks));
}

void Heap::look() {
    const ErrnoKeeper keeper;
    const Nanoseconds began = monotonic_time();
    if (rusage usage{}; !raised_ && getrusage(RUSAGE_SELF, &usage) == 0 &&
                        usage.ru_minflt * getpagesize() - usage.ru_maxrss * 1_KiB > refaulted_to_raise) {
        raised_ = true;
        const Count share = available_memory() / job().local_size;
        serve_from_heap_below(std::clamp(share / heap_blocks_in_a_share, first_heap_block, largest_heap_block));
    }

    const struct mallinfo2 use = mallinfo2();
    const Count allowed = std::max(held_bytes_allowed, bytes_in_use(use) / held_part_allowed);
    const Nanoseconds cost = monotonic_time() - began;
    if (static_cast<Count>(use.fordblks) > allowed && held_bytes() > allowed) {
        malloc_trim(0);
        not_malloced_ = private_resident_bytes() - bytes_in_use(use);
    }
    next_look_ = coarse_time() + std::max(least_time_between_looks, cost * time_between_looks_per_cost);
}

}  // namespace tern::launch
