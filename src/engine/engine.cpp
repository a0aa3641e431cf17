#include "engine/engine.hpp"

#include <sys/resource.h>

#include "base/info.hpp"
#include "base/settings.hpp"
#include "datatype/op.hpp"
#include "engine/waiter.hpp"
#include "gpu/presence.hpp"
#include "launch/heap.hpp"
#include "launch/job.hpp"
#include "launch/machine.hpp"
#include "survey/footprint.hpp"

namespace tern {
namespace {

bool is_unlimited(auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

// They are otherwise made at first use, which the holder of one shard may not do.
void create_predefined_objects() {
    for (Slot slot = 0; slot < Datatype::predefined_slots; ++slot) Datatype::find(slot);
    for (Slot slot = 0; slot < Op::predefined_slots; ++slot) Op::find(slot);
    Info::find(Info::environment_slot);
}

}  // namespace

ProcessId this_process() { return {launch::job().id, launch::job().rank}; }

void Engine::start() {
    if (setting(Setting::summary)) survey::record_network_footprint();
    first_.transport.open_first();
    gpu::watch_for_driver();
    Request::create_predefined();
    crowded_ = launch::job().crowded;
    first_.pace = initial_pace();
    running_ = true;
    launch::tune_heap();
    if (crowded_) launch::start_on_own_core(launch::job().local_index, launch::job().local_size);
    hooks.started();
}

void Engine::stop() {
    // A file access that the program has let go of is always either ready or running.
    wait_until([this] { return !first_.has_ready_tasks() && !background.is_working(); });
    hooks.stopping();
    running_ = false;
    first_.transport.begin_leaving();
    wait_until([this] { return first_.transport.may_leave(); });
    background.stop();
    first_.transport.close_network_if_exiting();
    for (Pool& each : pools) each.release_free_blocks();
}

// Each shard in use maps a mailbox for every rank of the machine, which must not be what passes a limit.
// --check takes all shards in every call, and counts on there being one.
void Engine::add_session(bool has_threads) {
    if (!has_threads) return void(++sessions_without_threads_);
    spreads_ = is_unlimited(RLIMIT_AS) && is_unlimited(RLIMIT_FSIZE) && !setting(Setting::check);
}

Shard& Engine::shard(int index) {
    if (index == 0) return first_;
    if (Shard* open = others_[index].load(std::memory_order_relaxed)) return *open;
    create_predefined_objects();
    auto fresh = std::make_unique<Shard>(index);
    fresh->transport.open(index, first_.transport);
    fresh->pace = initial_pace();
    core_lock.open(index);
    others_[index].store(fresh.get(), std::memory_order_relaxed);
    other_shards_.fetch_or(1U << index, std::memory_order_release);
    signal_waiters(0);  // so that sleepers listen to the new one too
    return *fresh.release();
}

std::size_t Engine::unexpected_count() {
    std::size_t count = 0;
    for_each_shard([&](const Shard& each) { count += each.unexpected.size(); });
    return count;
}

// A packet from the network may be of any kind.
void Engine::dispatch(Shard& shard, const transport::Packet& packet) {
    assert(core_lock.holds(shard.index()));
    const PacketHandler handler = packet.header.kind < transport::kind_count ? handlers_[packet.header.kind] : nullptr;
    if (!handler || has_failed(packet.sender)) return;
    ++shard.counts.general_packets;
    if (kind_of(packet) <= PacketKind::resume) return handler(shard, packet);
    shard.in_active_message = true;
    handler(shard, packet);
    shard.in_active_message = false;
    background.note_step();
}

void Engine::observe_transfers(TransferObserver& observer) {
    core_lock.stop_sharding();
    observers_.push_back(observer);
    for_each_shard([](Shard& each) { each.peers.for_each([](Peer& peer) { peer.quick_sends = 0; }); });
}

}  // namespace tern
