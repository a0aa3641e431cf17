// Tunes glibc's malloc for a rank, through mallopt alone.
//
// Left alone, glibc maps large blocks afresh. They all start at one offset in a page, so loops over many arrays collide
// in the cache, and each temporary is faulted in anew. Serving them from the heap cures both, but the heap keeps its
// holes. So the limit starts low, rises only for a program that is seen to fault the same memory in again and again,
// and free memory beyond a bound is given back.
#pragma once

#include <ctime>
#include <string_view>

#include "base/system.hpp"
#include "base/types.hpp"

namespace tern::launch {

class Heap {
public:
    // Follows TERN_HEAP and the user's own settings of malloc.
    void tune();

    // Cheap enough for the start of any wait.
    void tend() {
        if (next_look_ != never && coarse_time() >= next_look_) [[unlikely]]
            look();
    }

    std::string_view policy() const { return policy_; }
    // An estimate of the free memory that is resident.
    Count held_bytes() const;

private:
    static constexpr Nanoseconds never = -1;

    // A few nanoseconds to read, and a few milliseconds behind.
    static Nanoseconds coarse_time() {
        timespec now;
        clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
        return now.tv_sec * 1'000'000'000 + now.tv_nsec;
    }

    void look();

    Nanoseconds next_look_ = never;
    std::string_view policy_;
    bool raised_ = false;
    Count not_malloced_ = 0;  // resident memory that a trim has shown to be none of malloc's
};

constinit inline Heap heap;

}  // namespace tern::launch
