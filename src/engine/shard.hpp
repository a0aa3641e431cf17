// All that messages need, for some of the contexts: a mailbox, peers, match queues, requests and ready tasks.
// Each shard has its own part of the lock, so threads on different shards share no cache line that either writes.
//
// A context has the same shard in all of its members. The first shard has the network, and all but communicators.
#pragma once

#include "engine/match_queues.hpp"
#include "engine/peer.hpp"
#include "engine/task.hpp"

namespace tern {

// What waits on this shard have learnt of the machine. See waiter.cpp.
struct Pace {
    int spin_rounds = 0;
    int fruitless_polls = 0;
    int polls_between_looks = 32;     // a power of two
    std::uint64_t polls_counted = 0;  // fruitless ones, roughly
    Nanoseconds last_look = 0;        // of a poll at the clock
    Nanoseconds next_poll_watch = 0;  // 0 if a poll has made progress since
    unsigned fruitful_steps = 0;
    int shunning_factor = 1;
    Nanoseconds shun_yields_until = 0;
    std::uint32_t moves_seen[shard_count]{};  // of the other shards
};

// The protocols' account of unexpected messages. See protocol/flow_control.cpp.
struct FlowControl {
    std::size_t unexpected_bytes = 0;
    std::size_t extra_room = 0;
    bool has_paused_peers = false;
};

// For MPI_T. They count only where time is spent anyway.
struct PathCounts {
    Count general_sends = 0;
    Count general_packets = 0;
    Count gets = 0;
    Count wakeups = 0;
};

struct alignas(false_sharing_distance) Shard : RequestPool {
    constexpr explicit Shard(int index) : RequestPool(index) {}

    // Of a send or receive.
    static Shard& of(const Request& transfer) { return static_cast<Shard&>(transfer.pool()); }

    Peer& peer(ProcessId process) { return peers.at(process, *this); }
    void attend() {
        if (!attended.load(std::memory_order_relaxed)) attended.store(true, std::memory_order_relaxed);
    }
    bool has_ready_tasks() const { return !ready_tasks.empty() || !tasks_for_program.empty(); }

    PostedQueue posted;
    UnexpectedQueue unexpected;
    List<Peer> peers_with_output;
    List<Suspended> ready_tasks;
    List<Suspended> tasks_for_program;   // ready too, but the progress thread may not run them
    std::atomic<bool> attended = false;  // by the program, since the progress thread last looked
    bool in_active_message = false;
    Peers peers;
    transport::Transport transport;
    Pace pace;

    // Rendezvous name a send by its slot here, so that another request can take its place.
    SlotTable sends_in_rendezvous;
    transport::Exposure::Serial last_serial = 0;
    List<Request> receives_that_may_get;
    FlowControl flow_control;
    PathCounts counts;

    // Other threads watch these without the lock, once it is shared.
    alignas(false_sharing_distance) std::atomic<std::uint32_t> signals = 0;
    std::atomic<std::uint32_t> moves = 0;  // rounds of progress that found work, by threads that wait for this shard
};

}  // namespace tern
