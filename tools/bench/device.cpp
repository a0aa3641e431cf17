#include "device.hpp"

#include <dlfcn.h>

#include "benchmark.hpp"

namespace bench {
namespace {

void* driver = nullptr;
void* device_context = nullptr;

template <class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name));
    if (!function) throw std::runtime_error(std::string("the CUDA driver lacks ") + name);
    if (const int code = function(arguments...))
        throw std::runtime_error(std::string(name) + " failed with CUDA error " + std::to_string(code));
}

// Benchmarks have threads of their own.
void use_device() { call_driver("cuCtxSetCurrent", device_context); }

void open_device(int local_rank) {
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver) throw std::runtime_error(dlerror());
    int count = 0, device = 0;
    call_driver("cuInit", 0U);
    call_driver("cuDeviceGetCount", &count);
    call_driver("cuDeviceGet", &device, count > 0 ? local_rank % count : 0);
    call_driver("cuDevicePrimaryCtxRetain", &device_context, device);
}

}  // namespace

void choose_device() {
    MPI_Comm machine = MPI_COMM_NULL;
    int local_rank = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank);
    MPI_Comm_free(&machine);
    std::string cause = "another rank has none";
    int opened = 0;
    try {
        open_device(local_rank);
        opened = 1;
    } catch (const std::runtime_error& error) {
        cause = error.what();
    }
    MPI_Allreduce(MPI_IN_PLACE, &opened, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (!opened) throw Refusal("--device needs an NVIDIA GPU: " + cause);
    buffers_on_device = true;
}

unsigned char* allocate_on_device(Size bytes) {
    unsigned char* memory = nullptr;
    use_device();
    call_driver("cuMemAlloc_v2", &memory, bytes + 1);
    return memory;
}

void free_on_device(unsigned char* memory) {
    use_device();
    call_driver("cuMemFree_v2", memory);
}

void copy_with_device(void* to, const void* from, Size bytes) {
    use_device();
    call_driver("cuMemcpy", to, from, bytes);
    call_driver("cuStreamSynchronize", nullptr);
}

}  // namespace bench
