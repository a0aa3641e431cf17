#include "gpu/presence.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <mutex>

#include "base/system.hpp"
#include "gpu/driver.hpp"

namespace tern::gpu {
namespace {

constinit const void* const never_null = &never_null;
constinit std::atomic<bool> has_adopted_driver = false;
constinit std::atomic<unsigned long long> loads_without_driver = 0;

unsigned long long count_loads() {
    unsigned long long loads = 0;
    const auto read_first = [](dl_phdr_info* library, std::size_t /*size*/, void* count) {
        *static_cast<unsigned long long*>(count) = library->dlpi_adds;
        return 1;
    };
    dl_iterate_phdr(read_first, &loads);
    return loads;
}

struct Libraries {
    std::string driver;
    std::string last;
};

Libraries list_libraries() {
    Libraries libraries;
    const auto note = [](dl_phdr_info* library, std::size_t /*size*/, void* so_far) {
        Libraries& found = *static_cast<Libraries*>(so_far);
        found.last = library->dlpi_name;
        if (driver::is_driver_file(found.last)) found.driver = found.last;
        return 0;
    };
    dl_iterate_phdr(note, &libraries);
    return libraries;
}

// It waits for a thread that is still loading the library.
void* keep_loaded(const std::string& path) { return dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD); }

// A driver that has come since the listing is behind its last library.
void watch_behind(const Libraries& libraries) {
    void* library = libraries.driver.empty() ? keep_loaded(libraries.last) : nullptr;
    if (link_map* last = nullptr; library && dlinfo(library, RTLD_DI_LINKMAP, &last) == 0)
        sign_of_driver.store(reinterpret_cast<const void* const*>(&last->l_next), std::memory_order_relaxed);
}

[[gnu::noinline]] bool look_for_driver(unsigned long long loads) {
    const ErrnoKeeper keeper;
    const std::string path = list_libraries().driver;
    void* library = path.empty() ? nullptr : keep_loaded(path);
    if (!library) return loads_without_driver.store(loads, std::memory_order_relaxed), false;
    static constinit std::mutex adopting;
    const std::lock_guard lock(adopting);
    if (!has_adopted_driver.load(std::memory_order_relaxed)) driver::adopt(library);
    has_adopted_driver.store(true, std::memory_order_release);  // pairs with has_driver()
    return true;
}

// The heap follows the program's data, unless the dynamic linker was run as the program.
bool is_in_first_heap_or_stack(std::uintptr_t address) {
    constexpr std::uintptr_t deepest_stack = 8_MiB;
    static const std::uintptr_t program = getauxval(AT_BASE) != 0 ? getauxval(AT_PHDR) : UINTPTR_MAX;
    static const std::uintptr_t stack_top = getauxval(AT_RANDOM);
    if (address >= program && address < reinterpret_cast<std::uintptr_t>(sbrk(0))) return true;
    const auto frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    return address >= frame && address < stack_top && stack_top - frame < deepest_stack;
}

}  // namespace

constinit std::atomic<const void* const*> sign_of_driver = &never_null;

void watch_for_driver() {
    if (sign_of_driver.load(std::memory_order_relaxed) == &never_null) watch_behind(list_libraries());
}

LoadingOwnLibraries::LoadingOwnLibraries() : last_before_(list_libraries().last) {}

LoadingOwnLibraries::~LoadingOwnLibraries() {
    if (const Libraries libraries = list_libraries(); libraries.last != last_before_) watch_behind(libraries);
}

bool has_driver() {
    if (has_adopted_driver.load(std::memory_order_acquire)) return true;
    if (!may_have_driver()) return false;
    const unsigned long long loads = count_loads();
    return loads != loads_without_driver.load(std::memory_order_relaxed) && look_for_driver(loads);
}

bool is_worth_asking_about(const void* address) {
    return address && !is_in_first_heap_or_stack(reinterpret_cast<std::uintptr_t>(address)) && has_driver();
}

}  // namespace tern::gpu
