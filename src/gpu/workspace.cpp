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

Channel::Channel(Workspace& owner) : owner_(owner) {
    std::unique_lock lock(owner.mutex_);
    owner.channel_returned_.wait(lock, [&] { return owner.free_channels_ != 0; });
    index_ = std::countr_zero(owner.free_channels_);
    owner.free_channels_ &= owner.free_channels_ - 1;
}

// A copy is still under way only if its transfer has failed or was given up, and then its errors interest nobody.
Channel::~Channel() {
    try {
        if (is_busy_) {
            const driver::UsingContext current(owner_.context_);
            wait();
        }
    } catch (const Error&) {
    }
    const std::lock_guard lock(owner_.mutex_);
    owner_.free_channels_ |= 1U << index_;
    owner_.channel_returned_.notify_one();
}

bool Channel::may_be_kept() const { return index_ < Workspace::channel_count - Workspace::channels_never_kept; }

// All are pinned at once, since pinning memory holds up the device.
std::byte* Channel::buffer(int which) const {
    const std::lock_guard lock(owner_.mutex_);
    if (!owner_.pinned_) owner_.pinned_ = driver::allocate_pinned(Workspace::pinned_bytes);
    return owner_.pinned_ + (2 * index_ + which) * buffer_bytes;
}

driver::Stream Channel::start() {
    driver::Stream& stream = owner_.streams_[index_];
    if (!stream) stream = driver::create_stream();
    is_busy_ = true;
    return stream;
}

void Channel::wait() {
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
