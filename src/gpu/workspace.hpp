// What Tern holds in one of the program's contexts: a fixed pool of pinned buffers with their streams, scratch memory
// on the device, and mappings. Each is made at its first use, and goes with the context.
//
// The program may destroy a context at any time between transfers, so a workspace is reached only from a buffer that
// is in use.
#pragma once

#include <condition_variable>
#include <mutex>

#include "gpu/ipc.hpp"

namespace tern::gpu {

class Workspace;

// A stream and two pinned buffers, lent to one transfer. Its copies have finished when it goes back.
class Stager {
public:
    // Long enough to hide the few microseconds that a call to the driver takes.
    static constexpr Count buffer_bytes = 256_KiB;

    // It waits only for threads that are copying right now.
    explicit Stager(Workspace& owner);
    ~Stager();
    Stager(const Stager&) = delete;
    Stager& operator=(const Stager&) = delete;

    // Whether the pool can do without it between calls.
    bool may_be_kept() const;

    // These need the context to be current.
    std::byte* buffer(int which) const;
    driver::Stream start();  // for a copy
    void wait();

private:
    Workspace& owner_;
    int index_ = 0;
    bool is_busy_ = false;
};

class Workspace {
public:
    static constexpr Count scratch_bytes = 4_MiB;

    // The context must be current.
    static Workspace& of(driver::Context context);
    static Holdings total_holdings();

    std::mutex scratch_mutex;
    std::byte* scratch();

    Mappings mappings;

private:
    friend Stager;

    static constexpr int stager_count = 32;
    static constexpr int stagers_never_kept = 4;
    static constexpr Count pinned_bytes = stager_count * 2 * Stager::buffer_bytes;

    Workspace(driver::Context context, std::uint64_t id) : context_(context), id_(id) {}

    driver::Context context_;
    std::uint64_t id_;
    std::mutex mutex_;
    std::condition_variable stager_returned_;
    std::uint32_t free_stagers_ = ~0U;  // a bit for each
    driver::Stream streams_[stager_count]{};
    std::atomic<std::byte*> pinned_ = nullptr;
    std::atomic<std::byte*> scratch_ = nullptr;
};

}  // namespace tern::gpu
