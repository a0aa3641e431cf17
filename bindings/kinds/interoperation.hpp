// What the library knows of its ABI and of Fortran. The Fortran types are gfortran's defaults, fixed when the library
// is built, so a program may confirm their properties but not change them.
#pragma once

#include "base/info.hpp"
#include "gpu/installed.hpp"
#include "kinds/values.hpp"

namespace tern::binding {

// A status has the same bytes in every language.
template <class T>
T* status_storage(T* status, const void* ignore_one, const void* ignore_all, const char* name) {
    if (status == ignore_one || status == ignore_all) fail(ErrorClass::arg, "{} cannot be ignored here", name);
    return required(status, name);
}

// -1 and -1 unless this is the standard ABI.
std::pair<int, int> abi_version();
Ref<Info> abi_info();

Ref<Info> fortran_info();
void confirm_fortran_info(const Info& info);
void get_fortran_booleans(int size, void* true_value, void* false_value);
void confirm_fortran_booleans(int size, const void* true_value, const void* false_value);

inline bool supports_gpu(int type) {
    if (type != MPIX_GPU_SUPPORT_CUDA && type != MPIX_GPU_SUPPORT_ZE && type != MPIX_GPU_SUPPORT_HIP)
        fail(ErrorClass::arg, "gpu_type is {}, which is no constant such as MPIX_GPU_SUPPORT_CUDA", type);
    return type == MPIX_GPU_SUPPORT_CUDA && gpu::driver_is_installed();
}

[[noreturn]] inline void reject_gpu_stream() { fail(ErrorClass::unsupported_operation, "Tern has no GPU streams"); }

}  // namespace tern::binding
