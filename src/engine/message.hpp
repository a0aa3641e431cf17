// A message that arrived before its receive. It holds all of an eager message, or the head of one in rendezvous.
#pragma once

#include <span>

#include "base/list.hpp"
#include "base/pool.hpp"
#include "base/slot_table.hpp"
#include "engine/envelope.hpp"

namespace tern {

struct IndexEntry;
struct Request;

// A message as its first packet describes it.
struct Arrival {
    Envelope envelope;
    Count length;
    ProcessId sender;
    std::uint32_t note;
    // For a rendezvous. The send is zero for an eager message.
    Slot send = 0;
    std::uint32_t serial = 0;  // of its exposure, if it has one
    bool is_contiguous = false;
    bool is_gettable = false;       // at once: it can be mapped, or the head is its RemoteBuffer
    bool is_shared_region = false;  // its head is one, of a GPU's memory
};

// The head lies right after this in memory.
struct Message : Link<>, Arrival {
    static Message& create(const Arrival& arrival, std::size_t head_size) {
        return *new (pool().allocate(sizeof(Message) + head_size)) Message{{}, arrival, nullptr, head_size};
    }
    static void destroy(Message& message) { pool().deallocate(&message, sizeof message + message.head_size); }

    IndexEntry* entries;
    std::size_t head_size;

    std::span<const std::byte> head() const { return {reinterpret_cast<const std::byte*>(this + 1), head_size}; }
    std::byte* room() { return reinterpret_cast<std::byte*>(this + 1); }
    Status status() const { return {envelope.source, envelope.tag, length}; }
};

// An eager message whose pieces are still to come. They go to its receive, or else to a message that is kept.
struct Assembly : Arrival, Pooled {
    Request* receive = nullptr;
    Message* kept = nullptr;
    Count moved = 0;
};

}  // namespace tern
