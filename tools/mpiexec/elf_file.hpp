// What an executable asks of the dynamic loader.
#pragma once

#include "mpiexec/plan.hpp"

namespace tern::mpiexec {

struct Dependencies {
    Words libraries;
    std::string rpath;    // searched before LD_LIBRARY_PATH
    std::string runpath;  // searched after it
};

// Empty for anything but a dynamically linked 64-bit ELF file.
Dependencies dependencies_of(const std::string& file);

}  // namespace tern::mpiexec
