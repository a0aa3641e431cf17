// Whether the program has loaded a GPU's driver. Tern never loads one itself.
//
// The dynamic linker appends each library to a list. While the library that was last at MPI_Init still is, nothing has
// been loaded since, so one word answers the question. After that, its count of loads tells when to look again.
#pragma once

#include <atomic>
#include <string>

#include "base/types.hpp"

namespace tern::gpu {

// Points to a word that is null only if there is no driver: the link from that last library to the next.
extern constinit std::atomic<const void* const*> sign_of_driver;

[[gnu::always_inline]] inline bool may_have_driver() {
    return unlikely(__atomic_load_n(sign_of_driver.load(std::memory_order_relaxed), __ATOMIC_RELAXED) != nullptr);
}

// For the start of MPI, once it has loaded what it needs. The last library can then no longer be unloaded.
void watch_for_driver();

// For a scope in which Tern loads libraries of its own, which are then no sign of a driver either.
class LoadingOwnLibraries {
public:
    LoadingOwnLibraries();
    ~LoadingOwnLibraries();
    LoadingOwnLibraries(const LoadingOwnLibraries&) = delete;
    LoadingOwnLibraries& operator=(const LoadingOwnLibraries&) = delete;

private:
    std::string last_before_;
};

bool has_driver();

// False if there is no driver, and for the addresses that need no question to it: the program's static data, its first
// heap and its first stack.
bool is_worth_asking_about(const void* address);

}  // namespace tern::gpu
