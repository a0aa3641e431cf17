// The collectives that this layer needs, on plain values, over a context with one group.
#pragma once

#include <vector>

#include "p2p/batch.hpp"

namespace tern {

// Each process's value, by rank.
template <class Value>
std::vector<Value> gather_all(Context& context, const Value& own) {
    std::vector<Value> values(context.size());
    Batch batch(context, {Channel::collective, context.next_collective_tag()});
    for (int rank = 0; rank < context.size(); ++rank) {
        batch.receive(Buffer::of_bytes(&values[rank], sizeof own), rank);
        batch.send(Buffer::of_bytes(&own, sizeof own), rank);
    }
    batch.wait();
    return values;
}

inline void synchronize(Context& context) { gather_all(context, char{}); }

template <class Value>
struct Addressed {
    int destination;
    Value value;
};

// The values that were addressed to this process, by the rank of their sender.
template <class Value>
std::vector<Value> deliver(Context& context, const std::vector<Addressed<Value>>& outgoing) {
    std::vector<std::vector<Value>> bins(context.size());
    for (const auto& [destination, value] : outgoing) bins[destination].push_back(value);
    std::vector<Value> received;
    Batch batch(context, {Channel::collective, context.next_collective_tag()});
    for (int sender = 0; sender < context.size(); ++sender) {
        const std::vector<std::size_t> sizes = gather_all(context, bins[sender].size());
        if (sender == context.rank()) {
            std::size_t total = 0;
            for (const std::size_t size : sizes) total += size;
            received.resize(total);
            for (std::size_t rank = 0, at = 0; rank < sizes.size(); at += sizes[rank++])
                batch.receive(Buffer::of_bytes(received.data() + at, sizes[rank] * sizeof(Value)), rank);
        }
        batch.send(Buffer::of_bytes(bins[sender].data(), bins[sender].size() * sizeof(Value)), sender);
    }
    batch.wait();
    return received;
}

}  // namespace tern
