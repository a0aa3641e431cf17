// Pieces of the machine's memory that several ranks work on in turn, so that data need not be copied between them.
// Messages hand a segment on by its name. Its owner takes it again once all of its users have let go.
//
// A shard keeps its first few segments for good. Those that a burst of calls takes beyond them are surplus: once the
// burst is over, their memory and their mappings are given back.
#pragma once

#include <atomic>
#include <vector>

#include "transport/node_memory.hpp"

namespace tern::transport {

struct SegmentPool;

class SharedSegment {
public:
    static constexpr Count size = 256_KiB;      // a multiple of any page size
    static constexpr Count capacity = 192_KiB;  // so is this, which leaves the count a page of its own

    struct Name {
        Place place;
        Count surplus;  // a bool, as wide as leaves no padding to send
    };

    // A call holds one while it works with the segments of its shard. A burst is over when the last has gone.
    class Use {
    public:
        explicit Use(int shard);
        ~Use();
        Use(const Use&) = delete;
        Use& operator=(const Use&) = delete;

        // One of this process's own, for `users` ranks.
        Name take(int users) const;
        // Valid until the next call of any of these.
        std::byte* data(Name name) const;
        void let_go(Name name) const;

    private:
        friend SharedSegment;

        SharedSegment& at(Name name) const;
        Name find_unused() const;

        SegmentPool& pool_;
    };

    // These need all shards. The first is for when calls have failed, whose users may never let go: it frees the places
    // of their segments among those that are kept.
    static void give_up_those_in_use();
    static std::vector<std::span<std::byte>> all_own();

private:
    std::byte data_[capacity];
    std::atomic<int> holds_;
};

}  // namespace tern::transport
