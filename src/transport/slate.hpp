// Pieces of the machine's memory that several ranks work on in turn, so that data need not be copied between them.
// Messages hand a slate on by its place. Its owner takes it again once all of its users have let go.
#pragma once

#include <atomic>
#include <vector>

#include "transport/node_memory.hpp"

namespace tern::transport {

class Slate {
public:
    static constexpr Count size = 256_KiB;  // a multiple of any page size
    static constexpr Count capacity = size - 4_KiB;

    // One of this process's own, for `users` ranks.
    static Place take(int users);
    // Valid until the next call of any of these.
    static Slate& at(Place place);

    static std::vector<std::span<std::byte>> all_own();

    std::byte* data() { return data_; }
    void let_go() { users_.fetch_sub(1, std::memory_order_release); }  // pairs with take()

private:
    std::byte data_[capacity];
    std::atomic<int> users_;
};

}  // namespace tern::transport
