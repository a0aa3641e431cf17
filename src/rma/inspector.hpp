// Where the layer of tools looks at one-sided calls. While there is an inspector, no access takes the inline paths.
#pragma once

#include "rma/access.hpp"
#include "rma/epochs.hpp"

namespace tern {

// One that is allowed and has data. The buffers that it does not have are empty.
struct WindowAccess {
    enum class Kind : std::uint8_t { put, get, update, fetching_update, atomic_read };

    Kind kind;
    Target& target;
    Extent extent;
    Buffer operand{};
    Buffer result{};
    Buffer expected{};
};

class WindowInspector {
public:
    // The access has been started.
    virtual void accessed(Window& window, const WindowAccess& access) = 0;
    // Returns the request that the program gets for this thread's last access.
    virtual Request& requested(Window& window, int rank, Request& request) = 0;
    // For one target, or for all. Without a client to the target, flushes and unlocks may stay inline and not tell.
    virtual void completing(Window& window, std::optional<int> rank, Completion completion) = 0;

    // All members are in the fence, and their accesses are complete.
    virtual void fenced(Window& window, Assertions assertions) = 0;
    virtual void posting(Window& window, std::span<const int> origins, Assertions assertions) = 0;
    virtual void starting(Window& window, Assertions assertions) = 0;
    // Before MPI_Win_complete tells the targets.
    virtual void ending_access(Window& window) = 0;
    virtual void exposure_ended(Window& window) = 0;
    // No call will complete its accesses.
    virtual void failed(Window& window) = 0;
    virtual void freeing(Window& window) = 0;

protected:
    ~WindowInspector() = default;
};

constinit inline WindowInspector* window_inspector = nullptr;

// For a target's `mapped_size`.
inline Count reach_of_inline_paths(Count mapped_size) { return window_inspector ? 0 : mapped_size; }

}  // namespace tern
