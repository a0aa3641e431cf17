// Runs the library's own collective code for every rank of a pretended cluster, in this one thread, and counts.
#pragma once

#include <functional>

#include "cluster.hpp"
#include "coll/collective.hpp"

namespace scale {

struct Counts {
    double microseconds = 0;  // by the constants of cluster.hpp, until the last rank has finished
    int steps = 0;            // messages on the longest chain of which each waits for the one before

    // The most for any node.
    Count bytes_into_node = 0;
    Count messages_into_node = 0;
    Count bytes_across_sockets = 0;  // what a cache group reads of a shared segment counts once
    Count messages_across_sockets = 0;

    // The most for any rank.
    int remote_peers = 0;
    Count bytes_copied = 0;  // or combined
    Count memory = 0;        // scratch, shared segments in use, and messages that came before their receives

    Count bytes_between_nodes = 0;  // in all
};

enum class Payloads : bool { dropped, moved };

// Every predefined operation adds unsigned integers of 32 bits, and the one made here is not commutative.
tern::Op& composition();
std::uint32_t compose(std::uint32_t left, std::uint32_t right);

// Memory that reads as zeros, for all buffers of a run that drops its payloads.
std::byte* phantom_buffer();

// `describe` gives one rank's call. Throws if a rank fails or hangs, or a message or shared segment is left over.
Counts simulate(const Cluster& cluster, Payloads payloads,
                const std::function<tern::coll::Collective(tern::Context&)>& describe);

}  // namespace scale
