// The libraries that Tern has or stands in for.
#pragma once

#include <string_view>

namespace tern::launch {

struct MpiLibrary {
    char name[36];
    char abi[12];          // as the compiler wrappers' --abi has it
    char replacement[48];  // from lib/tern
};

// A family is replaced whole, since the other MPIs' Fortran and C++ libraries need their own libmpi.
inline constexpr MpiLibrary mpi_libraries[] = {
    {"libmpi_abi.so.1", "standard", "../libmpi_abi.so.1"},
    {"libmpifort_abi.so.1", "standard", "../libmpifort_abi.so.1"},

    // MPICH and Intel MPI, then Debian's names for MPICH, then MVAPICH's.
    {"libmpi.so.12", "mpich", "mpich/libmpi.so.12"},
    {"libmpicxx.so.12", "mpich", "mpich/libmpicxx.so.12"},
    {"libmpifort.so.12", "mpich", "mpich/libmpifort.so.12"},
    {"libmpich.so.12", "mpich", "mpich/libmpi.so.12"},
    {"libmpichcxx.so.12", "mpich", "mpich/libmpicxx.so.12"},
    {"libmpichfort.so.12", "mpich", "mpich/libmpifort.so.12"},
    {"libmpi.so.0", "mpich", "mpich/libmpi.so.12"},
    {"libmpicxx.so.0", "mpich", "mpich/libmpicxx.so.12"},
    {"libmpifort.so.0", "mpich", "mpich/libmpifort.so.12"},

    {"libmpi.so.40", "openmpi", "openmpi/libmpi.so.40"},
    {"libmpi_cxx.so.40", "openmpi", "openmpi/libmpi_cxx.so.40"},
    {"libmpi_mpifh.so.40", "openmpi", "openmpi/libmpi_mpifh.so.40"},
    {"libmpi_usempi_ignore_tkr.so.40", "openmpi", "openmpi/libmpi_usempi_ignore_tkr.so.40"},
    {"libmpi_usempif08.so.40", "openmpi", "openmpi/libmpi_usempif08.so.40"},
};

// Null for any other library.
inline const MpiLibrary* mpi_library_named(std::string_view name) {
    for (const MpiLibrary& library : mpi_libraries) {
        if (name == library.name) return &library;
    }
    return nullptr;
}

}  // namespace tern::launch
