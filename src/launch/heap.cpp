#include "launch/heap.hpp"

#include <dlfcn.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/settings.hpp"
#include "base/system.hpp"
#include "launch/text.hpp"

namespace tern::launch {
namespace {

// In the order of TERN_HEAP's choices.
enum class HeapSetting { system, tuned, keep };

constexpr Count reserve_bytes = 60_MiB;
// Below the 128 KiB from which glibc may map a block.
constexpr Count reserve_piece_bytes = 127_KiB;

bool user_has_tuned_malloc() {
    const char* tunables = std::getenv("GLIBC_TUNABLES");
    for (const char* name : {"malloc.mmap_", "malloc.trim_threshold", "malloc.top_pad"})
        if (tunables && std::string_view(tunables).find(name) != std::string_view::npos) return true;
    for (const char* name : {"MALLOC_MMAP_THRESHOLD_", "MALLOC_MMAP_MAX_", "MALLOC_TRIM_THRESHOLD_", "MALLOC_TOP_PAD_"})
        if (std::getenv(name)) return true;
    return false;
}

// Leaves one large free chunk in the heap, which malloc uses before it maps anything. Small blocks merge into it as
// they are freed, and the last stays, so that it is never trimmed. Each block holds the address of the one before.
void make_reserve() {
    static void* last = nullptr;
    for (Count bytes = 0; bytes < reserve_bytes; bytes += reserve_piece_bytes) {
        void* piece = std::malloc(reserve_piece_bytes);
        if (!piece) break;
        *static_cast<void**>(piece) = std::exchange(last, piece);
    }
    for (void* piece = last ? *static_cast<void**>(last) : nullptr; piece;)
        std::free(std::exchange(piece, *static_cast<void**>(piece)));
}

std::string_view apply_policy() {
    const ErrnoKeeper keeper;
    const auto wish = static_cast<HeapSetting>(setting(Setting::heap));
    if (user_has_tuned_malloc()) return "the user's settings of malloc";
    if (wish == HeapSetting::system) return "system";
    if (wish == HeapSetting::tuned) {
        make_reserve();
        return "tuned";
    }
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    return "keep";
}

// The second and third fields are the resident pages, and those of them that belong to files or shared memory.
Count private_resident_bytes() {
    const std::string table = read_file("/proc/self/statm").value_or("");
    const auto fields = split(table, " ");
    if (fields.size() < 3) return 0;
    return (to_number<Count>(fields[1]).value_or(0) - to_number<Count>(fields[2]).value_or(0)) * getpagesize();
}

// See mallinfo(3).
template <class Counter>
Count held_bytes_by(void* mallinfo_function) {
    struct Use {
        Counter arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost;
    };
    const Use use = reinterpret_cast<Use (*)()>(mallinfo_function)();
    const Count in_use = static_cast<Count>(use.uordblks) + static_cast<Count>(use.hblkhd);
    return std::clamp<Count>(private_resident_bytes() - in_use, 0, static_cast<Count>(use.fordblks));
}

constinit std::string_view applied_policy;

}  // namespace

void tune_heap() {
    if (applied_policy.empty()) applied_policy = apply_policy();
}

std::string_view heap_policy() { return applied_policy; }

Count heap_held_bytes() {
    // Before glibc 2.33 there are only the counters that wrap at 4 GiB.
    void* const wide = dlsym(RTLD_DEFAULT, "mallinfo2");
    return wide ? held_bytes_by<std::size_t>(wide) : held_bytes_by<unsigned>(dlsym(RTLD_DEFAULT, "mallinfo"));
}

}  // namespace tern::launch
