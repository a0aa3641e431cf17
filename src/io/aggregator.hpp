// The second phase of a collective access: one process moves a slice of the file for all who have data in it.
#pragma once

#include <memory>

#include "io/consensus.hpp"
#include "io/schedule.hpp"
#include "p2p/batch.hpp"

namespace tern {

// Carries parts between processes and their aggregators.
class PartBatch final : public Batch {
public:
    PartBatch(Context& context, const Label& data_label) : Batch(context, data_label), context_(context) {}

    void send(const Buffer& buffer, const AggregatorPart& part);
    void receive(const Buffer& buffer, const AggregatorPart& part) { Batch::receive(buffer, part.share.peer); }

private:
    Context& context_;
};

class Aggregator {
public:
    Aggregator(SystemFile& file, Direction direction, Count slice_size, Outcome& outcome)
        : file_(file), direction_(direction), slice_size_(slice_size), outcome_(outcome) {}

    // The parts lie in one slice. An error of the file goes to the outcome, so that their processes are still served.
    Task serve(std::span<const AggregatorPart> parts, PartBatch& batch);

private:
    void read(Offset slice);
    void write(Offset slice);

    SystemFile& file_;
    Direction direction_;
    Count slice_size_;
    Outcome& outcome_;

    std::vector<Ref<Datatype>> layouts_;  // of the parts
    Count begin_ = 0, end_ = 0;           // of all parts, within the slice
    std::unique_ptr<std::byte[]> data_;
    std::unique_ptr<std::byte[]> marks_;  // one for each byte of the slice that is to be written
};

}  // namespace tern
