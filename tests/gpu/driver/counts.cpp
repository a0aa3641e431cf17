// What the stand-in counts, the errors that tests inject, and the names of errors.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

#include "driver.hpp"

namespace fake {
namespace {

std::map<std::string, Tally>& tallies() {
    static auto& all = *new std::map<std::string, Tally>;  // as all state, it outlives the program's destructors
    return all;
}

[[gnu::constructor]] void read_injected_failure() {
    const char* setting = std::getenv("FAKE_CUDA_FAIL");
    if (const char* colon = setting ? std::strchr(setting, ':') : nullptr)
        tally({setting, colon}) = {0, Result(std::atoi(colon + 1)), -1};
}

[[gnu::destructor]] void print_counts() {
    if (!std::getenv("FAKE_CUDA_COUNTS")) return;
    for (const auto& [name, counted] : tallies())
        if (counted.count != 0) std::fprintf(stderr, "libcuda %d: %s %ld\n", getpid(), name.c_str(), counted.count);
}

struct ErrorText {
    Result code;
    const char *name, *meaning;
};

constexpr ErrorText error_texts[] = {
    {success, "CUDA_SUCCESS", "no error"},
    {invalid_value, "CUDA_ERROR_INVALID_VALUE", "an argument is wrong"},
    {out_of_memory, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {not_initialized, "CUDA_ERROR_NOT_INITIALIZED", "cuInit has not been called"},
    {deinitialized, "CUDA_ERROR_DEINITIALIZED", "the process is exiting"},
    {no_device, "CUDA_ERROR_NO_DEVICE", "there is no device"},
    {invalid_device, "CUDA_ERROR_INVALID_DEVICE", "there is no such device"},
    {invalid_context, "CUDA_ERROR_INVALID_CONTEXT", "the context is wrong or missing"},
    {map_failed, "CUDA_ERROR_MAP_FAILED", "the memory cannot be mapped"},
    {already_mapped, "CUDA_ERROR_ALREADY_MAPPED", "the memory is mapped already"},
    {ecc_uncorrectable, "CUDA_ERROR_ECC_UNCORRECTABLE", "the device's memory is faulty"},
    {peer_access_unsupported, "CUDA_ERROR_PEER_ACCESS_UNSUPPORTED", "the devices cannot reach each other"},
    {invalid_handle, "CUDA_ERROR_INVALID_HANDLE", "the handle is wrong"},
    {not_found, "CUDA_ERROR_NOT_FOUND", "there is no such thing"},
    {not_ready, "CUDA_ERROR_NOT_READY", "the work is not done"},
    {illegal_address, "CUDA_ERROR_ILLEGAL_ADDRESS", "the device used a wrong address"},
    {context_is_destroyed, "CUDA_ERROR_CONTEXT_IS_DESTROYED", "the context has been destroyed"},
    {already_registered, "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED", "the memory is pinned already"},
    {not_registered, "CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED", "the memory is not registered"},
    {not_supported, "CUDA_ERROR_NOT_SUPPORTED", "that is not supported"},
};

Result describe(Result code, const char* ErrorText::*part, const char** text) {
    *text = nullptr;
    for (const ErrorText& error : error_texts)
        if (error.code == code) *text = error.*part;
    return *text ? success : invalid_value;
}

}  // namespace

Tally& tally(const std::string& name) { return tallies()[name]; }

std::mutex& big_lock() {
    static auto& lock = *new std::mutex;
    return lock;
}

void undefined(const char* what) {
    std::fprintf(stderr, "libcuda stand-in: undefined behaviour: %s\n", what);
    std::abort();
}

// `name` is that of an exported function, or one of these:
//   calls, copies            of all kinds
//   device_copies            from device to device
//   pageable_copies          asynchronous ones with host memory that is not pinned, which may block
//   bytes_to_host, bytes_to_device, bytes_within_devices
//   contexts_made, legacy_stream_uses
//   device_waits             calls that wait for a whole device, which include those that free memory
//   pinned_bytes, device_bytes, imports, streams, events      held now
EXPORTED std::int64_t fake_cuda_count(const char* name) {
    const std::lock_guard lock(big_lock());
    return tally(name).count;
}

// The next `times` calls of a function return `code`. If `times` is negative, all do.
EXPORTED void fake_cuda_fail(const char* name, Result code, int times) {
    const std::lock_guard lock(big_lock());
    tally(name).failure = code;
    tally(name).failures_left = times;
}

EXPORTED Result cuGetErrorName(Result code, const char** text) { return describe(code, &ErrorText::name, text); }
EXPORTED Result cuGetErrorString(Result code, const char** text) { return describe(code, &ErrorText::meaning, text); }

}  // namespace fake
