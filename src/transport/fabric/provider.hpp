// Loads libfabric, and chooses one of its providers and one network interface.
#pragma once

#include <rdma/fabric.h>
#include <signal.h>

#include <array>
#include <string_view>
#include <vector>

namespace tern::transport::fabric {

// Libfabric's exported functions. All others are reached through the objects that these make.
struct Library {
    decltype(&fi_getinfo) getinfo;
    decltype(&fi_dupinfo) dupinfo;
    decltype(&fi_freeinfo) freeinfo;
    decltype(&fi_fabric) fabric;
    decltype(&fi_strerror) strerror;
};

// Throws if the library cannot be loaded.
const Library& library();

// Throws "libfabric cannot `action`: reason" for a negative result.
void check(ssize_t result, std::string_view action);

// Libfabric and its providers start within this scope. It gives them our defaults, which they take only from the
// environment, and afterwards puts the environment and the signal handlers back as they were.
class StartupScope {
public:
    StartupScope();
    ~StartupScope();
    StartupScope(const StartupScope&) = delete;
    StartupScope& operator=(const StartupScope&) = delete;

private:
    std::vector<const char*> variables_set_;
    bool widened_filter_ = false;
    std::array<struct sigaction, 32> handlers_{};  // of the standard signals
};

// The result is the caller's. Throws if no provider fits.
fi_info* choose_provider();

}  // namespace tern::transport::fabric
