// The libraries of other MPIs that Tern stands in for, and what else mpiexec and the audit library agree on.
#pragma once

namespace tern::redirect {

inline constexpr char audit_library[] = "libtern-redirect.so";

// Under an audit library the loader sizes static thread-local storage before it has seen the program's libraries,
// so these must fit into its spare room. That comes out of every thread's stack, and so is kept small.
inline constexpr char static_tls_tunable[] = "glibc.rtld.optional_static_tls=";
inline constexpr unsigned long spare_static_tls = 4096;

struct Library {
    char name[36];
    char replacement[48];  // from the directory of the audit library
};

// A family is replaced whole, since the other MPIs' Fortran and C++ libraries need their own libmpi.
inline constexpr Library libraries[] = {
    {"libmpi_abi.so.1", "../libmpi_abi.so.1"},
    {"libmpifort_abi.so.1", "../libmpifort_abi.so.1"},

    // MPICH and Intel MPI, then Debian's names for MPICH, then MVAPICH's.
    {"libmpi.so.12", "mpich/libmpi.so.12"},
    {"libmpicxx.so.12", "mpich/libmpicxx.so.12"},
    {"libmpifort.so.12", "mpich/libmpifort.so.12"},
    {"libmpich.so.12", "mpich/libmpi.so.12"},
    {"libmpichcxx.so.12", "mpich/libmpicxx.so.12"},
    {"libmpichfort.so.12", "mpich/libmpifort.so.12"},
    {"libmpi.so.0", "mpich/libmpi.so.12"},
    {"libmpicxx.so.0", "mpich/libmpicxx.so.12"},
    {"libmpifort.so.0", "mpich/libmpifort.so.12"},

    {"libmpi.so.40", "openmpi/libmpi.so.40"},
    {"libmpi_cxx.so.40", "openmpi/libmpi_cxx.so.40"},
    {"libmpi_mpifh.so.40", "openmpi/libmpi_mpifh.so.40"},
    {"libmpi_usempi_ignore_tkr.so.40", "openmpi/libmpi_usempi_ignore_tkr.so.40"},
    {"libmpi_usempif08.so.40", "openmpi/libmpi_usempif08.so.40"},
};

}  // namespace tern::redirect
