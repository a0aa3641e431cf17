// GPU memory for tests, from whichever libcuda.so.1 is found: a real driver, or the stand-in.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>

#include "support/test.hpp"

namespace test {

inline void* driver_symbol(const char* name) {
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    return library ? dlsym(library, name) : nullptr;
}

// The arguments must have the widths that the function takes.
template <class... Arguments>
int try_driver(const char* name, Arguments... arguments) {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(driver_symbol(name));
    return function ? function(arguments...) : -1;
}

template <class... Arguments>
void driver(const char* name, Arguments... arguments) {
    EXPECT_EQ(try_driver(name, arguments...), 0) << name;
}

// Makes the primary context of a device current in this thread. Neighbouring ranks get different devices.
inline int use_device() {
    static const auto [device, context] = [] {
        int count = 1;
        void* primary = nullptr;
        driver("cuInit", 0U);
        driver("cuDeviceGetCount", &count);
        driver("cuDevicePrimaryCtxRetain", &primary, rank % count);
        return std::pair(rank % count, primary);
    }();
    driver("cuCtxSetCurrent", context);
    return device;
}

// These are the stand-in's own; driver/counts.cpp describes them.
inline bool has_stand_in() { return driver_symbol("fake_cuda_count") != nullptr; }
inline std::int64_t counted(const char* name) {
    return reinterpret_cast<std::int64_t (*)(const char*)>(driver_symbol("fake_cuda_count"))(name);
}
inline void fail_driver_call(const char* name, int code, int times) {
    reinterpret_cast<void (*)(const char*, int, int)>(driver_symbol("fake_cuda_fail"))(name, code, times);
}

enum class Memory { host, device, managed, pinned, pooled, mapped };
inline constexpr Memory all_memories[] = {Memory::host,   Memory::device, Memory::managed,
                                          Memory::pinned, Memory::pooled, Memory::mapped};

// An array in one kind of memory. Writing and reading it wait for the device, as a program must around MPI calls.
template <class T = int>
class Array {
public:
    Array(Memory memory, const std::vector<T>& values) : memory_(memory), size_(values.size()) {
        const int device = use_device();
        switch (memory) {
            case Memory::host: data_ = static_cast<T*>(std::malloc(bytes_)); break;
            case Memory::device: driver("cuMemAlloc_v2", &data_, bytes_); break;
            case Memory::managed: driver("cuMemAllocManaged", &data_, bytes_, 1U); break;
            case Memory::pinned: driver("cuMemHostAlloc", &data_, bytes_, 0U); break;
            case Memory::pooled: driver("cuMemAllocAsync", &data_, bytes_, nullptr); break;
            case Memory::mapped: map(device); break;
        }
        write(values);
    }
    Array(Memory memory, std::size_t size, T value) : Array(memory, std::vector<T>(size, value)) {}
    Array(const Array&) = delete;

    ~Array() {
        switch (memory_) {
            case Memory::host: std::free(data_); break;
            case Memory::pinned: driver("cuMemFreeHost", data_); break;
            case Memory::mapped: driver("cuMemUnmap", data_, bytes_), driver("cuMemAddressFree", data_, bytes_); break;
            default: driver("cuMemFree_v2", data_);
        }
    }

    T* data() const { return data_; }
    std::size_t size() const { return size_; }

    void write(const std::vector<T>& values) { copy(data_, values.data(), values.size()); }
    std::vector<T> read() const {
        std::vector<T> values(size_);
        copy(values.data(), data_, size_);
        return values;
    }

private:
    static void copy(T* to, const T* from, std::size_t count) {
        if (count > 0) driver("cuMemcpy", to, from, count * sizeof(T));
        driver("cuStreamSynchronize", nullptr);
    }

    // One mapping for each granule, so that long arrays span several.
    void map(int device) {
        const int properties[8] = {1, 0, 1, device}, access[3] = {1, device, 3};
        std::size_t granule = 0;
        driver("cuMemGetAllocationGranularity", &granule, properties, 0);
        bytes_ = (bytes_ + granule - 1) / granule * granule;
        driver("cuMemAddressReserve", &data_, bytes_, 0UL, 0UL, 0UL);
        for (std::size_t offset = 0; offset < bytes_; offset += granule) {
            std::uint64_t handle = 0;
            driver("cuMemCreate", &handle, granule, properties, 0UL);
            driver("cuMemMap", reinterpret_cast<char*>(data_) + offset, granule, 0UL, handle, 0UL);
            driver("cuMemRelease", handle);
        }
        driver("cuMemSetAccess", data_, bytes_, access, 1UL);
    }

    Memory memory_;
    std::size_t size_;
    std::size_t bytes_ = std::max<std::size_t>(size_ * sizeof(T), 1);
    T* data_ = nullptr;
};

}  // namespace test

#define NEEDS_STAND_IN() \
    if (!test::has_stand_in()) GTEST_SKIP()
