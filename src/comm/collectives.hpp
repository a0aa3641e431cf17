// The collectives that this layer needs, on plain values, over a context with one group.
#pragma once

#include <numeric>
#include <vector>

#include "coll/collective.hpp"

namespace tern {

template <class Value>
Buffer bytes_of(const Value& value) {
    return Buffer::of_bytes(&value, sizeof value);
}

// Each process's value, by rank.
template <class Value>
std::vector<Value> gather_all(Context& context, const Value& own) {
    std::vector<Value> values(context.size());
    coll::allgather(bytes_of(own), bytes_of(values[0]), context).run();
    return values;
}

template <class Value>
struct Addressed {
    int destination;
    Value value;
};

// The values that were addressed to this process, by the rank of their sender.
template <class Value>
std::vector<Value> deliver(Context& context, const std::vector<Addressed<Value>>& outgoing) {
    constexpr Count value_size = sizeof(Value);
    const auto starts_of = [](const std::vector<Count>& bytes) {
        std::vector<Aint> starts(bytes.size() + 1);
        std::partial_sum(bytes.begin(), bytes.end(), starts.begin() + 1);
        return starts;
    };
    std::vector<Count> sent_bytes(context.size()), received_bytes(context.size());
    for (const Addressed<Value>& each : outgoing) sent_bytes[each.destination] += value_size;
    coll::alltoall(bytes_of(sent_bytes[0]), bytes_of(received_bytes[0]), context).run();

    const std::vector<Aint> sent_starts = starts_of(sent_bytes), received_starts = starts_of(received_bytes);
    std::vector<Value> sent(outgoing.size()), received(received_starts.back() / value_size);
    std::vector<Aint> next = sent_starts;
    for (const auto& [destination, value] : outgoing) {
        sent[next[destination] / value_size] = value;
        next[destination] += value_size;
    }
    const auto blocks = [](const Value* values, std::span<const Count> bytes, std::span<const Aint> starts) {
        return coll::Blocks::checked(values, bytes, starts.first(bytes.size()), predefined(Predefined::byte));
    };
    coll::alltoall(blocks(sent.data(), sent_bytes, sent_starts),
                   blocks(received.data(), received_bytes, received_starts), context, coll::Kind::alltoallv)
        .run();
    return received;
}

}  // namespace tern
