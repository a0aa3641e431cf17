// elfutils' library, which is loaded at first use, so that Tern installs and reports without it.
#pragma once

#include <dlfcn.h>
#include <elfutils/libdwfl.h>

#include <memory>
#include <stdexcept>

namespace tern::stacks {

inline void* libdw_function(const char* name) {
    static void* const library = dlopen("libdw.so.1", RTLD_LAZY | RTLD_LOCAL);
    void* function = library ? dlsym(library, name) : nullptr;
    if (!function) throw std::runtime_error("libdw.so.1, of elfutils, is not installed");
    return function;
}

#define DW(name) reinterpret_cast<decltype(&(name))>(tern::stacks::libdw_function(#name))

// The modules of one process, or one file.
using Modules = std::unique_ptr<Dwfl, void (*)(Dwfl*)>;

inline Modules begin_modules() {
    static const Dwfl_Callbacks callbacks{DW(dwfl_linux_proc_find_elf), DW(dwfl_standard_find_debuginfo)};
    return {DW(dwfl_begin)(&callbacks), DW(dwfl_end)};
}

}  // namespace tern::stacks
