// The second phase of a collective access: one process moves a stripe of the file for all who have data in it.
#pragma once

#include <memory>

#include "io/consensus.hpp"
#include "io/system_file.hpp"
#include "p2p/batch.hpp"

namespace tern {

class Aggregator {
public:
    Aggregator(SystemFile& file, Direction direction, Count stripe_size, Outcome& outcome)
        : file_(file), direction_(direction), stripe_size_(stripe_size), outcome_(outcome) {}

    // Notes where in the next stripe a process's data lies.
    void add(int rank, std::span<const std::byte> layout);

    // Moves the data of those processes. An error of the file goes to the outcome, so that they are still served.
    Task serve(Offset stripe, Batch& data);

private:
    struct Share {
        int rank;
        Ref<Datatype> layout;
    };

    void read(Offset stripe);
    void write(Offset stripe);

    SystemFile& file_;
    Direction direction_;
    Count stripe_size_;
    Outcome& outcome_;

    std::vector<Share> shares_;
    Count begin_ = 0, end_ = 0;  // of all shares, within the stripe
    std::unique_ptr<std::byte[]> data_;
    std::unique_ptr<std::byte[]> marks_;  // one for each byte of the stripe that is to be written
};

}  // namespace tern
