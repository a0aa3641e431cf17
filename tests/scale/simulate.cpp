// Prints what the simulator counts for one call, at each size given.
#include <strings.h>

#include <cstdio>
#include <map>

#include "calls.hpp"

using namespace scale;

int main(int argc, char** argv) try {
    using enum Cluster::Layout;
    const std::map<std::string, Cluster::Layout> layouts{
        {"block", block}, {"round-robin", round_robin}, {"uneven", uneven}, {"shuffled", shuffled}};
    if (argc < 6 || !layouts.contains(argv[4])) {
        std::fputs("usage: simulate CALL NODES RANKS_EACH block|round-robin|uneven|shuffled BYTES...\n", stderr);
        return 2;
    }
    auto kind = Kind::barrier;
    while (kind < Kind::neighbor_allgather && strcasecmp(name_of(kind).c_str(), argv[1]) != 0)
        kind = static_cast<Kind>(static_cast<int>(kind) + 1);
    const Cluster cluster(std::stoi(argv[2]), std::stoi(argv[3]), layouts.at(argv[4]));
    std::puts(
        "                                  into a node           across sockets          the busiest rank          "
        "between\n"
        "     bytes         us  steps        bytes messages        bytes messages  peers       copied     memory       "
        " nodes");
    for (const char* bytes : std::span(argv + 5, argv + argc)) {
        const Counts counts = count(cluster, {kind, std::stol(bytes)});
        std::printf("%10s %10.1f %6d %12ld %8ld %12ld %8ld %6d %12ld %10ld %12ld\n", bytes, counts.microseconds,
                    counts.steps, counts.bytes_into_node, counts.messages_into_node, counts.bytes_across_sockets,
                    counts.messages_across_sockets, counts.remote_peers, counts.bytes_copied, counts.memory,
                    counts.bytes_between_nodes);
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "simulate: %s\n", error.what());
    return 1;
}
