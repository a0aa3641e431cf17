// NVIDIA's driver API, from CUDA 11 on. The types and numbers here are those of its binary interface.
#include <dlfcn.h>

#include <atomic>

#include "base/error.hpp"
#include "base/system.hpp"
#include "gpu/driver.hpp"

namespace tern::gpu::driver {
namespace {

enum class Result {
    success = 0,
    invalid_value = 1,
    out_of_memory = 2,
    not_supported = 801,
    // After one of these, which a kernel has caused, any call may fail.
    first_fault = 700,
    last_fault = 719
};

enum class Attribute {
    context = 1,
    memory_type = 2,
    sync_memops = 6,
    buffer_id = 7,
    is_managed = 8,
    device_ordinal = 9,
    is_ipc_capable = 10,
    range_start = 11,
    range_size = 12
};

constexpr unsigned device_memory = 2;
constexpr unsigned unified_memory = 4;
constexpr unsigned non_blocking_stream = 1;
constexpr unsigned portable_host_memory = 1;
constexpr unsigned lazy_peer_access = 1;

struct Side2D {
    std::size_t x, y;
    unsigned memory_type = unified_memory;
    void* host;
    std::byte* address;
    void* array;
    std::size_t pitch;
};
struct Copy2D {
    Side2D from, to;
    std::size_t width, height;
};

struct Side3D {
    std::size_t x, y, z, level;
    unsigned memory_type = unified_memory;
    void* host;
    std::byte* address;
    void* array;
    void* reserved;
    std::size_t pitch, height;
};
struct Copy3D {
    Side3D from, to;
    std::size_t width, height, depth;
};

struct BatchAttributes {
    unsigned source_order = 1;  // the stream's
    unsigned location_hints[4]{};
    unsigned flags = 0;
};
static_assert(sizeof(Copy2D) == 128 && sizeof(Copy3D) == 200 && sizeof(BatchAttributes) == 24);

[[noreturn]] void fail_in(const char* call, Result result);

template <class... Arguments>
struct Function {
    Function(void* library, const char* name)
        : name(name), address(reinterpret_cast<Result (*)(Arguments...)>(dlsym(library, name))) {}

    Result attempt(Arguments... arguments) const {
        const ErrnoKeeper keeper;
        return address ? address(arguments...) : Result::not_supported;
    }
    bool succeeds(Arguments... arguments) const { return attempt(arguments...) == Result::success; }
    void operator()(Arguments... arguments) const { check(attempt(arguments...)); }
    void check(Result result) const {
        if (result != Result::success) fail_in(name, result);
    }

    const char* name;
    Result (*address)(Arguments...);
};

struct Functions {
    void* library;
    Function<Result, const char**> error_name{library, "cuGetErrorName"};
    Function<Result, const char**> error_string{library, "cuGetErrorString"};
    Function<unsigned, const Attribute*, void**, const void*> get_attributes{library, "cuPointerGetAttributes"};
    Function<const void*, Attribute, const void*> set_attribute{library, "cuPointerSetAttribute"};
    Function<int*, int> device_with_ordinal{library, "cuDeviceGet"};
    Function<int, unsigned*, int*> primary_state{library, "cuDevicePrimaryCtxGetState"};
    Function<Context*, int> retain_primary{library, "cuDevicePrimaryCtxRetain"};
    Function<int> release_primary{library, "cuDevicePrimaryCtxRelease_v2"};
    Function<Context*> current_context{library, "cuCtxGetCurrent"};
    Function<Context> push_context{library, "cuCtxPushCurrent_v2"};
    Function<Context*> pop_context{library, "cuCtxPopCurrent_v2"};
    Function<Context, std::uint64_t*> context_id{library, "cuCtxGetId"};  // since CUDA 12
    Function<Stream*, unsigned> create_stream{library, "cuStreamCreate"};
    Function<Stream> synchronize{library, "cuStreamSynchronize"};
    Function<std::byte**, std::size_t, unsigned> allocate_pinned{library, "cuMemHostAlloc"};
    Function<std::byte**, std::size_t> allocate{library, "cuMemAlloc_v2"};
    Function<std::byte*, std::byte*, std::size_t, Stream> copy{library, "cuMemcpyAsync"};
    Function<const Copy2D*, Stream> copy_2d{library, "cuMemcpy2DAsync_v2"};
    Function<const Copy3D*, Stream> copy_3d{library, "cuMemcpy3DAsync_v2"};
    // Since CUDA 12.8. The form without the index of the failure is another symbol.
    Function<std::byte**, std::byte**, std::size_t*, std::size_t, BatchAttributes*, std::size_t*, std::size_t,
             std::size_t*, Stream>
        copy_batch{library, "cuMemcpyBatchAsync"};
    Function<SharedHandle*, std::byte*> get_handle{library, "cuIpcGetMemHandle"};
    Function<std::byte**, SharedHandle, unsigned> open_handle{library, "cuIpcOpenMemHandle_v2"};
    Function<std::byte*> close_handle{library, "cuIpcCloseMemHandle"};
};

constinit const Functions* cuda = nullptr;

void fail_in(const char* call, Result result) {
    const char *name = nullptr, *reason = nullptr;
    if (!cuda->error_name.succeeds(result, &name) || !cuda->error_string.succeeds(result, &reason))
        fail(ErrorClass::other, "the CUDA driver's {} failed with error {}", call, static_cast<int>(result));
    fail(result == Result::out_of_memory ? ErrorClass::no_mem : ErrorClass::other,
         "the CUDA driver's {} failed: {} ({})", call, reason, name);
}

// The driver writes at most 8 bytes of each, and needs no current context. All stay zero for an address that it does
// not know, and while the program has not initialised it.
template <Attribute... Wanted>
std::array<std::uint64_t, sizeof...(Wanted)> attributes_of(const void* address) {
    const Attribute wanted[] = {Wanted...};
    std::array<std::uint64_t, sizeof...(Wanted)> values{};
    std::array<void*, sizeof...(Wanted)> places{};
    for (std::size_t i = 0; i < values.size(); ++i) places[i] = &values[i];
    const Result result = cuda->get_attributes.attempt(values.size(), wanted, places.data(), address);
    if (result >= Result::first_fault && result <= Result::last_fault) cuda->get_attributes.check(result);
    return result == Result::success ? values : decltype(values){};
}

// Pooled and virtual memory belong to a device, but to no context. Retaining a primary context that is not active
// would create it. The progress thread has no current context, so it takes the one that was last seen.
Context context_for_device(int ordinal) {
    int device = 0, is_active = 0;
    unsigned flags = 0;
    Context context = nullptr;
    cuda->device_with_ordinal(&device, ordinal);
    cuda->primary_state(device, &flags, &is_active);
    if (is_active) {
        cuda->retain_primary(&context, device);
        cuda->release_primary(device);
        return context;
    }
    static constinit std::atomic<Context> last_seen = nullptr;
    cuda->current_context(&context);
    if (context) last_seen.store(context, std::memory_order_relaxed);
    if (!context) context = last_seen.load(std::memory_order_relaxed);
    if (!context) fail(ErrorClass::buffer, "the buffer is on GPU {}, but this thread has no CUDA context", ordinal);
    return context;
}

}  // namespace

bool is_driver_file(std::string_view path) { return path.substr(path.rfind('/') + 1).starts_with("libcuda.so"); }

void adopt(void* library) { cuda = new Functions{library}; }

Context context_of(const void* address) {
    using enum Attribute;
    const auto [type, managed, owner, ordinal, shareable, synchronous] =
        attributes_of<memory_type, is_managed, context, device_ordinal, is_ipc_capable, sync_memops>(address);
    if (type != device_memory && !managed) return nullptr;
    // Without this, the program's own cudaMemcpy may return before its data is where our streams would see it.
    if (const unsigned yes = 1; shareable && !synchronous) cuda->set_attribute.attempt(&yes, sync_memops, address);
    return owner ? reinterpret_cast<Context>(owner) : context_for_device(std::max(static_cast<int>(ordinal), 0));
}

std::optional<Allocation> shareable_allocation_at(const void* address, Count bytes) {
    using enum Attribute;
    const auto [shareable, id, start, size] =
        attributes_of<is_ipc_capable, buffer_id, range_start, range_size>(address);
    if (!shareable || reinterpret_cast<std::uint64_t>(address) + bytes > start + size) return {};
    return Allocation{id, reinterpret_cast<std::byte*>(start)};
}

UsingContext::UsingContext(Context context) {
    Context current = nullptr;
    cuda->current_context(&current);
    has_pushed_ = current != context;
    if (has_pushed_) cuda->push_context(context);
}

UsingContext::~UsingContext() {
    if (Context popped = nullptr; has_pushed_) cuda->pop_context.attempt(&popped);
}

std::uint64_t id_of(Context context) {
    std::uint64_t id = 0;
    if (cuda->context_id.address) cuda->context_id(context, &id);
    return id;
}

Stream create_stream() {
    Stream stream = nullptr;
    cuda->create_stream(&stream, non_blocking_stream);
    return stream;
}

std::byte* allocate_pinned(Count bytes) {
    std::byte* memory = nullptr;
    cuda->allocate_pinned(&memory, bytes, portable_host_memory);
    return memory;
}

std::byte* allocate_on_device(Count bytes) {
    std::byte* memory = nullptr;
    cuda->allocate(&memory, bytes);
    return memory;
}

bool copies_lists_at_once() { return cuda->copy_batch.address != nullptr; }

void start_copy(const CopyList& list, Stream stream) {
    const std::size_t count = list.sizes.size();
    if (count > 1) {
        BatchAttributes attributes;
        std::size_t first = 0, failed = 0;
        const Result result = cuda->copy_batch.attempt(list.to.data(), list.from.data(), list.sizes.data(), count,
                                                       &attributes, &first, 1, &failed, stream);
        if (result != Result::not_supported) return cuda->copy_batch.check(result);
    }
    for (std::size_t i = 0; i < count; ++i) cuda->copy(list.to[i], list.from[i], list.sizes[i], stream);
}

// The driver may refuse a pitch that is too long, or within a device one that it has not chosen itself.
bool try_start_copy(const Pitched& to, const Pitched& from, const Volume& volume, Stream stream) {
    const auto attempt = [&](const auto& function, const auto& copy) {
        const Result result = function.attempt(&copy, stream);
        if (result != Result::invalid_value) function.check(result);
        return result == Result::success;
    };
    const std::size_t width = volume.width, rows = volume.rows, planes = volume.planes;
    const auto side_2d = [](const Pitched& side) {
        return Side2D{.address = side.address, .pitch = static_cast<std::size_t>(side.row_pitch)};
    };
    const auto side_3d = [](const Pitched& side) {
        return Side3D{.address = side.address,
                      .pitch = static_cast<std::size_t>(side.row_pitch),
                      .height = static_cast<std::size_t>(side.plane_pitch / side.row_pitch)};
    };
    return planes == 1 ? attempt(cuda->copy_2d, Copy2D{side_2d(from), side_2d(to), width, rows})
                       : attempt(cuda->copy_3d, Copy3D{side_3d(from), side_3d(to), width, rows, planes});
}

void wait_for(Stream stream) { cuda->synchronize(stream); }

std::optional<SharedHandle> share(const Allocation& allocation) {
    SharedHandle handle{};
    return cuda->get_handle.succeeds(&handle, allocation.base) ? std::optional(handle) : std::nullopt;
}

std::byte* map(const SharedHandle& handle) {
    std::byte* base = nullptr;
    return cuda->open_handle.succeeds(&base, handle, lazy_peer_access) ? base : nullptr;
}

void unmap(std::byte* base) { cuda->close_handle.attempt(base); }

}  // namespace tern::gpu::driver
