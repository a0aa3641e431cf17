// What mpiexec and the audit library agree on.
#pragma once

#include "launch/mpi_libraries.hpp"

namespace tern::redirect {

inline constexpr char audit_library[] = "libtern-redirect.so";

// Under an audit library the loader sizes static thread-local storage before it has seen the program's libraries,
// so these must fit into its spare room. That comes out of every thread's stack, and so is kept small.
inline constexpr char static_tls_tunable[] = "glibc.rtld.optional_static_tls=";
inline constexpr unsigned long spare_static_tls = 4096;

}  // namespace tern::redirect
