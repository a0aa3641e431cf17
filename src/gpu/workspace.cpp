#include "gpu/workspace.hpp"

#include <bit>
#include <vector>

#include "base/error.hpp"

namespace tern::gpu {
namespace {

constinit std::mutex workspaces_mutex;

// Programs may call MPI from their exit handlers, so this is never destroyed.
std::vector<std::unique_ptr<Workspace>>& workspaces() {
    static auto& all = *new std::vector<std::unique_ptr<Workspace>>;
    return all;
}

}  // namespace

Stager::Stager(Workspace& owner) : owner_(owner) {
    std::unique_lock lock(owner.mutex_);
    owner.stager_returned_.wait(lock, [&] { return owner.free_stagers_ != 0; });
    index_ = std::countr_zero(owner.free_stagers_);
    owner.free_stagers_ &= owner.free_stagers_ - 1;
}

// A copy is still under way only if its transfer has failed or was given up, and then its errors interest nobody.
Stager::~Stager() {
    try {
        if (is_busy_) {
            const driver::UsingContext current(owner_.context_);
            wait();
        }
    } catch (const Error&) {
    }
    const std::lock_guard lock(owner_.mutex_);
    owner_.free_stagers_ |= 1U << index_;
    owner_.stager_returned_.notify_one();
}

bool Stager::may_be_kept() const { return index_ < Workspace::stager_count - Workspace::stagers_never_kept; }

// All are pinned at once, since pinning memory holds up the device.
std::byte* Stager::buffer(int which) const {
    const std::lock_guard lock(owner_.mutex_);
    if (!owner_.pinned_) owner_.pinned_ = driver::allocate_pinned(Workspace::pinned_bytes);
    return owner_.pinned_ + (2 * index_ + which) * buffer_bytes;
}

driver::Stream Stager::start() {
    driver::Stream& stream = owner_.streams_[index_];
    if (!stream) stream = driver::create_stream();
    is_busy_ = true;
    return stream;
}

void Stager::wait() {
    if (is_busy_) driver::wait_for(owner_.streams_[index_]);
    is_busy_ = false;
}

Workspace& Workspace::of(driver::Context context) {
    const std::uint64_t id = driver::id_of(context);
    const std::lock_guard lock(workspaces_mutex);
    for (std::unique_ptr<Workspace>& known : workspaces()) {
        if (known->context_ != context) continue;
        if (known->id_ != id) known.reset(new Workspace(context, id));
        return *known;
    }
    return *workspaces().emplace_back(new Workspace(context, id));
}

Holdings Workspace::total_holdings() {
    const std::lock_guard lock(workspaces_mutex);
    Holdings total;
    for (const std::unique_ptr<Workspace>& each : workspaces()) {
        if (each->pinned_) total.pinned += pinned_bytes;
        if (each->scratch_) total.device += scratch_bytes;
    }
    return total;
}

std::byte* Workspace::scratch() {
    if (!scratch_) scratch_ = driver::allocate_on_device(scratch_bytes);
    return scratch_;
}

}  // namespace tern::gpu
