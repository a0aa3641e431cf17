// The owner of all state that moves messages. There is one, at a fixed address, with the first shard inside it.
// Upper layers reach in through its table of handlers and its hooks; it calls nothing above it by name.
#pragma once

#include "engine/background.hpp"
#include "engine/losses.hpp"
#include "engine/observers.hpp"
#include "engine/packets.hpp"
#include "engine/shard.hpp"

namespace tern {

class Waiter;

// It runs under the shard's lock and on any thread. It may send, but must not wait or let go of the lock.
using PacketHandler = void (*)(Shard& shard, const transport::Packet& packet);

// What a look for stalled transfers has found. The order matters.
enum class Stall { none, suspected, resolved };

// All but the first run under all shards.
struct Hooks {
    // The protocols', for a shard with `receives_that_may_get` and nothing else to do.
    Stall (*hurry_receives)(Shard& shard, Nanoseconds now) = nullptr;
    // The collectives', now and then while a thread waits or polls in vain. It must not wait.
    void (*look_around)() = nullptr;

    // The tools'. A job that asks for none, and never waits for long, calls only the first two.
    void (*started)() = nullptr;
    void (*stopping)() = nullptr;
    // After `naps_before_watch` undisturbed naps, before each further one. It gives the longest time to nap.
    Nanoseconds (*watch_wait)(const Waiter& waiter) = nullptr;
    void (*forget_wait)(const Waiter& waiter) noexcept = nullptr;
    std::atomic<int> naps_before_watch = 4;  // about 0.6 s
    // Now and then, once polls have made no progress for `polling_before_watch`. The subject is a probe's.
    void (*watch_poll)(const Envelope* subject) = nullptr;
    std::atomic<Nanoseconds> polling_before_watch = 500'000'000;
};

class Engine {
public:
    // Call these after launch::join(). The engine can be started again after it has been stopped.
    void start();
    void stop();
    bool is_running() const { return running_.load(std::memory_order_relaxed); }

    // Then no wait may spin.
    bool is_crowded() const { return crowded_; }

    // Sessions tell whether they have MPI_THREAD_MULTIPLE. Threads are allowed while all of them do.
    void add_session(bool has_threads);
    void remove_session(bool has_threads) { sessions_without_threads_ -= !has_threads; }
    bool allows_threads() const { return sessions_without_threads_ == 0; }
    // Whether the communicators that this process makes are to be spread over the shards.
    bool spreads_communicators() const { return spreads_; }

    Shard& first_shard() { return first_; }
    // Opens it if need be, which takes all shards.
    Shard& shard(int index);
    // The one that the caller holds, or the first if it holds all.
    Shard& current_shard() {
        const int held = core_lock.held();
        return held > 0 ? *others_[held].load(std::memory_order_relaxed) : first_;
    }

    // These need no lock.
    bool has_other_shards() const { return unlikely(other_shards_.load(std::memory_order_relaxed) != 0); }
    template <class Visit>
    void for_each_other_shard(Visit visit) {
        // This pairs with shard().
        for (unsigned rest = other_shards_.load(std::memory_order_acquire); rest != 0; rest &= rest - 1)
            visit(*others_[std::countr_zero(rest)].load(std::memory_order_relaxed));
    }
    template <class Visit>
    void for_each_shard(Visit visit) {
        visit(first_);
        for_each_other_shard(visit);
    }

    // Needs all shards. Each shard's come from the oldest on.
    template <class Visit>
    void for_each_unexpected(Visit visit) {
        for_each_shard([&](Shard& each) { each.unexpected.for_each(visit); });
    }
    std::size_t unexpected_count();

    // The first shard's, which also reaches other machines and jobs.
    transport::Transport& transport() { return first_.transport; }

    void set_handler(PacketKind kind, PacketHandler handler) { handlers_[static_cast<int>(kind)] = handler; }
    void dispatch(Shard& shard, const transport::Packet& packet);

    // For the rest of the process's life.
    void observe_transfers(TransferObserver& observer);
    bool is_observed() const { return unlikely(!observers_.empty()); }
    template <class... Parameters>
    [[gnu::always_inline]] void tell_observers(void (TransferObserver::*event)(Parameters...),
                                               std::type_identity_t<Parameters>... arguments) {
        for (TransferObserver* each = observers_.first(); each; each = observers_.after(*each))
            [[unlikely]] (each->*event)(arguments...);
    }

private:
    Shard first_{0};
    List<TransferObserver, TransferObserver> observers_;
    std::atomic<unsigned> other_shards_ = 0;  // a bit for each that is open
    std::atomic<bool> running_ = false;       // the progress thread looks without the lock
    bool crowded_ = false;
    bool spreads_ = false;
    int sessions_without_threads_ = 0;
    std::atomic<Shard*> others_[shard_count]{};
    PacketHandler handlers_[transport::kind_count]{};

public:
    Hooks hooks;
    // For operations that the program can wait for only under all shards.
    RequestPool common_requests{all_shards};
    alignas(false_sharing_distance) Background background;
};

constinit inline Engine engine;

ProcessId this_process();

}  // namespace tern
