// A stand-in for NVIDIA's libcuda.so.1, for tests on machines with no GPU. Where the driver's manual leaves a choice,
// it takes the one that is hardest on the caller, and it aborts on what the manual calls undefined. Of a function that
// has had several versions, only the name that cuda.h selects is exported.
//
//   FAKE_CUDA_DEVICES=N        there are N devices, and not 2
//   FAKE_CUDA_NO_PEERS=1       no device can map another's memory
//   FAKE_CUDA_FAIL=CALL:CODE   that call always returns that code
//   FAKE_CUDA_COUNTS=1         the counts are printed at exit
//
// Tests may also look up fake_cuda_count and fake_cuda_fail, in counts.cpp. One lock guards all state.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>
#include <vector>

#define EXPORTED extern "C" __attribute__((visibility("default")))

namespace fake {

using Address = std::uintptr_t;

enum Result : int {
    success = 0,
    invalid_value = 1,
    out_of_memory = 2,
    not_initialized = 3,
    deinitialized = 4,
    no_device = 100,
    invalid_device = 101,
    invalid_context = 201,
    map_failed = 205,
    already_mapped = 208,
    ecc_uncorrectable = 214,
    peer_access_unsupported = 217,
    invalid_handle = 400,
    not_found = 500,
    not_ready = 600,
    illegal_address = 700,
    context_is_destroyed = 709,
    already_registered = 712,
    not_registered = 713,
    not_supported = 801,
};

inline void require(bool condition, Result otherwise = invalid_value) {
    if (!condition) throw otherwise;  // NOLINT(misc-throw-by-value-catch-by-reference)
}

[[noreturn]] void undefined(const char* what);

// counts.cpp

struct Tally {
    std::int64_t count = 0;
    Result failure = success;
    int failures_left = 0;
};

Tally& tally(const std::string& name);
std::mutex& big_lock();

// contexts.cpp

struct Stream;

struct Context {
    int device = 0;
    bool active = false;
    unsigned long long id = 0;
    int references = 0;  // to a primary context
    std::shared_ptr<Stream> legacy_stream;
};

inline constexpr std::size_t max_pitch = 0x7fffffff;

void require_initialized();
void require_device(int device);
bool are_peers(int device, int other);
Context& current_context();

// streams.cpp

// The point at which a stream has done a number of operations.
struct Mark {
    std::shared_ptr<Stream> stream;
    std::uint64_t operations = 0;
};

// Its operations run only when somebody waits for them, or has asked about them more than once.
struct Stream : std::enable_shared_from_this<Stream> {
    struct Operation {
        std::vector<Mark> after;
        std::function<void()> work;
    };

    Context* context = nullptr;
    bool joins_legacy_stream = true;
    std::deque<Operation> pending;
    std::uint64_t done = 0;
    int queries = 0;

    void enqueue(std::function<void()> work, std::vector<Mark> after = {});
    Mark end() { return {shared_from_this(), done + pending.size()}; }
};

Stream& stream_of(void* handle);
void finish(const Mark& mark);
void wait_for_device(const Context& context);
void destroy_streams(Context& context);

// memory.cpp

enum class Kind { device, pooled, mapped, imported, managed, pinned, registered };

struct Allocation {
    Kind kind = Kind::device;
    Address base = 0;
    std::size_t size = 0;
    int device = 0;
    Context* context = nullptr;  // pooled and mapped memory belong to none
    unsigned long long id = 0;
    std::size_t file_offset = 0;
    unsigned devices_with_access = ~0U;
    bool synchronous = false;  // CU_POINTER_ATTRIBUTE_SYNC_MEMOPS

    bool on_device() const { return kind <= Kind::imported; }
};

inline constexpr std::size_t page = 4096;

Allocation* allocation_at(Address address);
Allocation& add_allocation(Allocation allocation);
void remove_allocation(Address base);
void free_allocations(const Context& context);

// arena.cpp: device addresses are never accessible. Their bytes lie in a file that is mapped at a fixed distance.

struct Range {
    Address base = 0;
    std::size_t size = 0;
};

Address reserve(std::size_t size, std::size_t alignment);  // the lowest that is free, so addresses come back at once
void unreserve(Address base);
Range reservation_at(Address address);
bool is_device_address(Address address);
std::byte* bytes_behind(Address address);
int memory_file();
std::size_t extend_file(std::size_t size);
void discard(std::size_t file_offset, std::size_t size);
void map(Address address, std::size_t size, int file, std::size_t file_offset);
void unmap(Address address, std::size_t size);

// Memory from cuMemAlloc has its id in the page before it, so that an importer can tell when it has been freed.
inline unsigned long long& label_of(Address base) {
    return *reinterpret_cast<unsigned long long*>(bytes_behind(base - page));
}

// ipc.cpp

void check_exporter_holds(const Allocation& imported);
void forget_import(Address base);

enum class Needs { nothing, initialization, context };

// The frame of every exported function.
template <class Body>
Result call(const char* name, Needs needs, Body body) {
    const std::lock_guard lock(big_lock());
    static Tally &all = tally("calls"), &own = tally(name);
    all.count++, own.count++;
    try {
        if (needs != Needs::nothing) require_initialized();
        if (needs == Needs::context) current_context();
        if (own.failures_left != 0) {
            own.failures_left -= own.failures_left > 0;
            return own.failure;
        }
        if constexpr (std::is_void_v<decltype(body())>)
            return body(), success;
        else
            return body();
    } catch (Result result) {
        return result;
    }
}

}  // namespace fake
