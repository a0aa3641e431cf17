// Memory of an NVIDIA GPU, through the driver alone, so that tern-bench builds without a CUDA toolkit.
#pragma once

#include "options.hpp"

namespace bench {

inline bool buffers_on_device = false;

// Collective. A machine's ranks take its devices in turn. Throws a Refusal unless each rank gets one.
void choose_device();

unsigned char* allocate_on_device(Size bytes);
void free_on_device(unsigned char* memory);
// In either direction. The copy is complete when this returns.
void copy_with_device(void* to, const void* from, Size bytes);

}  // namespace bench
