#include "gpu/installed.hpp"

#include <dlfcn.h>

#include "base/system.hpp"

namespace tern::gpu {

bool driver_is_installed() {
    static const bool is_installed = [] {
        const ErrnoKeeper keeper;
        void* library = dlopen("libcuda.so.1", RTLD_LAZY);
        if (library) dlclose(library);
        return library != nullptr;
    }();
    return is_installed;
}

}  // namespace tern::gpu
