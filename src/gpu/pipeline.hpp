// Moves a region's packed stream between the device and the host through a stager's two buffers: the driver copies
// one while the host works on the other.
//
// A transfer keeps its stager between calls while the pool can spare it. Otherwise each call is a copy of its own, so
// any number of transfers go on with the pool that there is.
#pragma once

#include <algorithm>
#include <optional>

#include "gpu/workspace.hpp"

namespace tern::gpu {

class Pipeline {
public:
    // No call goes beyond `end` of the packed stream.
    Pipeline(const Region& region, Count end) : region_(region), end_(end) {}

protected:
    // Takes a stager if it has none, and tells how far it may go with it. The context must be current.
    Count reach(Count end_of_call);
    void end_call(Count position);

    Region region_;
    Count end_;
    std::optional<Stager> stager_;
    int turn_ = 0;                 // the buffer that the host has
    std::byte* pinned_ = nullptr;  // its address
    Run held_;                     // the range of the stream that it stands for
};

class Reader : Pipeline {
public:
    using Pipeline::Pipeline;

    // Calls take(done, piece) for consecutive pieces of the range.
    template <class Take>
    void read(Count offset, Count bytes, Take take) {
        for (Count done = 0; done < bytes;) {
            const Count position = offset + done;
            if (!stager_ || position < held_.offset || position >= held_.end()) fetch(position, offset + bytes);
            const Count size = std::min(bytes - done, held_.end() - position);
            take(done, std::span<const std::byte>(pinned_ + (position - held_.offset), size));
            done += size;
        }
        end_call(offset + bytes);
    }

private:
    void fetch(Count position, Count end_of_call);

    Run coming_;  // into the other buffer
};

// Ranges must follow each other. The data is on the device when the one that reaches the end returns.
class Writer : Pipeline {
public:
    using Pipeline::Pipeline;

    // Calls fill(done, piece) for consecutive pieces of the range.
    template <class Fill>
    void write(Count offset, Count bytes, Fill fill) {
        for (Count done = 0; done < bytes;) {
            const Count position = offset + done;
            if (!stager_ || position == held_.end()) make_room(position, offset + bytes);
            const Count size = std::min(bytes - done, held_.end() - position);
            fill(done, std::span<std::byte>(pinned_ + (position - held_.offset), size));
            done += size;
            if (position + size == held_.end()) flush(offset + bytes);
        }
        end_call(offset + bytes);
    }

private:
    void make_room(Count position, Count end_of_call);
    void flush(Count end_of_call);
};

}  // namespace tern::gpu
