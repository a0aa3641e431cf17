// Initialization, devices, and the contexts that each thread has on its stack.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "driver.hpp"

namespace fake {
namespace {

constexpr int max_devices = 8;

Result readiness = not_initialized;
int devices = 0;
auto& contexts = *new std::deque<Context>(max_devices);  // the primary ones come first, and keep their addresses

thread_local std::array<Context*, 32> stack;
thread_local std::size_t depth = 0;

Context& primary(int device) {
    require_device(device);
    return contexts[device];
}

Context& known(Context* handle) {
    require(std::ranges::any_of(contexts, [&](const Context& context) { return &context == handle; }), invalid_context);
    return *handle;
}

void activate(Context& context, int device) {
    context.device = device;
    context.active = true;
    context.id = ++tally("contexts_made").count;
}

void destroy(Context& context) {
    wait_for_device(context);
    destroy_streams(context);
    free_allocations(context);
    context.active = false;
}

void push(Context& context) {
    if (depth == stack.size()) undefined("contexts are pushed and never popped");
    stack[depth++] = &context;
}

}  // namespace

void require_initialized() { require(readiness == success, readiness); }
void require_device(int device) { require(device >= 0 && device < devices, invalid_device); }
bool are_peers(int device, int other) { return device != other && !std::getenv("FAKE_CUDA_NO_PEERS"); }

Context& current_context() {
    require(depth > 0, invalid_context);
    require(stack[depth - 1]->active, context_is_destroyed);
    return *stack[depth - 1];
}

EXPORTED Result cuInit(unsigned flags) {
    return call(__func__, Needs::nothing, [&] {
        require(flags == 0);
        if (readiness != not_initialized) return readiness;
        const char* setting = std::getenv("FAKE_CUDA_DEVICES");
        devices = std::min(setting ? std::atoi(setting) : 2, max_devices);
        require(devices > 0, no_device);
        std::atexit([] {
            const std::lock_guard lock(big_lock());
            readiness = deinitialized;
        });
        return readiness = success;
    });
}

EXPORTED Result cuDriverGetVersion(int* version) {
    return call(__func__, Needs::nothing, [&] { *version = 12080; });
}

EXPORTED Result cuDeviceGetCount(int* count) {
    return call(__func__, Needs::initialization, [&] { *count = devices; });
}

EXPORTED Result cuDeviceGet(int* device, int ordinal) {
    return call(__func__, Needs::initialization, [&] { require_device(ordinal), *device = ordinal; });
}

EXPORTED Result cuDeviceGetUuid_v2(char* uuid, int device) {
    return call(__func__, Needs::initialization, [&] { require_device(device), std::memset(uuid, 'a' + device, 16); });
}

EXPORTED Result cuDeviceGetAttribute(int* value, int attribute, int device) {
    enum { pitch = 11, unified = 41, managed = 83, concurrent_managed = 89, virtual_memory = 102, pools = 115 };
    return call(__func__, Needs::initialization, [&] {
        require_device(device);
        require(attribute == pitch || attribute == unified || attribute == managed || attribute == concurrent_managed ||
                attribute == virtual_memory || attribute == pools);
        *value = attribute == pitch ? max_pitch : 1;
    });
}

EXPORTED Result cuDeviceCanAccessPeer(int* can, int device, int other) {
    return call(__func__, Needs::initialization, [&] {
        require_device(device), require_device(other);
        *can = are_peers(device, other);
    });
}

EXPORTED Result cuDevicePrimaryCtxRetain(Context** context, int device) {
    return call(__func__, Needs::initialization, [&] {
        *context = &primary(device);
        if (!(*context)->active) activate(**context, device);
        (*context)->references++;
    });
}

EXPORTED Result cuDevicePrimaryCtxRelease_v2(int device) {
    return call(__func__, Needs::initialization, [&] {
        require(primary(device).references > 0, invalid_context);
        if (--primary(device).references == 0) destroy(primary(device));
    });
}

EXPORTED Result cuDevicePrimaryCtxReset_v2(int device) {
    return call(__func__, Needs::initialization, [&] { destroy(primary(device)); });
}

EXPORTED Result cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
    return call(__func__, Needs::initialization, [&] { *active = primary(device).active, *flags = 0; });
}

EXPORTED Result cuCtxCreate_v2(Context** context, unsigned /*flags*/, int device) {
    return call(__func__, Needs::initialization, [&] {
        require_device(device);
        *context = &contexts.emplace_back();
        activate(**context, device);
        push(**context);
    });
}

EXPORTED Result cuCtxDestroy_v2(Context* context) {
    return call(__func__, Needs::initialization, [&] {
        require(known(context).active && context != &primary(context->device), invalid_context);
        destroy(*context);
        if (depth > 0 && stack[depth - 1] == context) depth--;
    });
}

EXPORTED Result cuCtxGetCurrent(Context** context) {
    return call(__func__, Needs::initialization, [&] { *context = depth > 0 ? stack[depth - 1] : nullptr; });
}

EXPORTED Result cuCtxSetCurrent(Context* context) {
    return call(__func__, Needs::initialization, [&] {
        if (context) known(context);
        if (depth > 0) depth--;
        if (context) push(*context);
    });
}

EXPORTED Result cuCtxPushCurrent_v2(Context* context) {
    return call(__func__, Needs::initialization, [&] { require(context), push(known(context)); });
}

EXPORTED Result cuCtxPopCurrent_v2(Context** context) {
    return call(__func__, Needs::initialization, [&] {
        require(depth > 0, invalid_context);
        depth--;
        if (context) *context = stack[depth];
    });
}

EXPORTED Result cuCtxGetDevice(int* device) {
    return call(__func__, Needs::context, [&] { *device = current_context().device; });
}

EXPORTED Result cuCtxGetId(Context* context, unsigned long long* id) {
    return call(__func__, Needs::initialization, [&] {
        const Context& asked = context ? known(context) : current_context();
        require(asked.active, context_is_destroyed);
        *id = asked.id;
    });
}

EXPORTED Result cuCtxSynchronize() {
    return call(__func__, Needs::context, [&] { wait_for_device(current_context()); });
}

}  // namespace fake
