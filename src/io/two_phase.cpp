#include "io/two_phase.hpp"

#include <algorithm>

#include "coll/collective.hpp"
#include "datatype/serial.hpp"
#include "io/aggregator.hpp"

namespace tern {
namespace {

// Pieces that are this big on average are not worth sending to another process.
constexpr Count large_piece_bytes = 128_KiB;
constexpr Count no_stripe = std::numeric_limits<Count>::max();

// What each process tells the others before the first round.
struct Intent {
    Offset begin = 0, end = 0;
    Count buffer_size;
    int aggregators;
    Aggregation aggregation;
    int ascends = true, fragmented = false;
};

// What each process tells each other one in a round.
struct Notice {
    Count layout_bytes;  // zero if it has no data in the other's stripe
    Count next_stripe;   // the first with its data after this round
};

bool is_fragmented(const Transfer& transfer) {
    Cursor cursor(transfer.view.layout(), transfer.position);
    Count rest = transfer.data.bytes();
    for (Count runs = rest / large_piece_bytes + 1; runs > 0 && rest > 0; --runs) rest -= cursor.next(rest).size;
    return rest > 0;
}

Intent intent_of(const Transfer& transfer, const FileHints& hints) {
    const auto& [direction, view, position, data] = transfer;
    Intent intent{.buffer_size = hints.buffer_size,
                  .aggregators = hints.aggregators,
                  .aggregation = direction == Direction::read ? hints.aggregate_reads : hints.aggregate_writes};
    if (data.bytes() == 0) return intent;
    intent.begin = view.offset_at(position);
    intent.end = view.offset_at(position + data.bytes() - 1) + 1;
    intent.ascends = view.ascends(position, data.bytes());
    intent.fragmented = is_fragmented(transfer);
    return intent;
}

// The offset at which to begin, unless aggregation is impossible or gains nothing.
std::optional<Offset> plan_aggregation(const std::vector<Intent>& intents) {
    Offset begin = std::numeric_limits<Offset>::max(), end = 0;
    __int128_t spans = 0;
    bool fragmented = false;
    for (const Intent& intent : intents) {
        if (!intent.ascends) return {};
        if (intent.begin == intent.end) continue;
        begin = std::min(begin, intent.begin);
        end = std::max(end, intent.end);
        spans += intent.end - intent.begin;
        fragmented = fragmented || intent.fragmented;
    }
    const Aggregation wish = intents[0].aggregation;
    const bool interleaved = spans > end - begin;
    if (spans == 0 || wish == Aggregation::disable) return {};
    return wish == Aggregation::enable || (fragmented && interleaved) ? std::optional(begin) : std::nullopt;
}

class Rounds {
public:
    // Only the first `bytes` of the transfer are moved.
    Rounds(Context& context, SystemFile& file, const Intent& leader, const Transfer& transfer, Count bytes,
           Outcome& outcome)
        : context_(context),
          transfer_(transfer),
          bytes_(bytes),
          stripe_size_(leader.buffer_size),
          aggregators_(leader.aggregators),
          aggregator_(file, transfer.direction, stripe_size_, outcome),
          told_(context.size()),
          heard_(context.size()),
          layout_label_{Channel::collective, context.next_collective_tag()},
          data_label_{Channel::collective, context.next_collective_tag()} {}

    Task run(Offset begin) {
        for (Count first = begin / stripe_size_; first != no_stripe;) {
            Batch own(context_, layout_label_);
            cut_parts(first);
            co_await coll::alltoall(bytes_of(told_[0]), bytes_of(heard_[0]), context_).task();
            post_parts(own);
            co_await serve_stripe(first);
            co_await own;
            for (const Part& part : parts_) {
                if (transfer_.direction == Direction::read) transfer_.data.unpack(part.start, part.staged);
            }
            first = no_stripe;
            for (const Notice& notice : heard_) first = std::min(first, notice.next_stripe);
        }
    }

private:
    // This process's data in one stripe.
    struct Part {
        int aggregator;
        Count start, bytes;
        std::vector<std::byte> layout;
        std::vector<std::byte> staged;  // only if the data is not contiguous in memory
    };

    // Aggregators are spread evenly over the ranks, and so over the machines.
    int aggregator_of(Count stripe) const { return stripe % aggregators_ * context_.size() / aggregators_; }

    Count next_stripe() const {
        return done_ < bytes_ ? transfer_.view.offset_at(transfer_.position + done_) / stripe_size_ : no_stripe;
    }

    void cut_parts(Count first_stripe) {
        const View& view = transfer_.view;
        parts_.clear();
        Count stripe;
        while ((stripe = next_stripe()) != no_stripe && stripe - first_stripe < aggregators_) {
            const Offset origin = stripe * stripe_size_;
            const Offset end = origin + std::min(stripe_size_, std::numeric_limits<Offset>::max() - origin);
            const Count position = transfer_.position + done_;
            const Count most = std::min(stripe_size_, bytes_ - done_);
            const Count bytes = view.position_at(end, position, position + most) - position;
            LoopSequence layout;
            layout.append_part(view.layout().tiling(), view.displacement() - origin, position, bytes);
            parts_.push_back({aggregator_of(stripe), done_, bytes, serialise(layout.finish())});
            done_ += bytes;
        }
        std::fill(told_.begin(), told_.end(), Notice{0, stripe});
        for (const Part& part : parts_) told_[part.aggregator].layout_bytes = std::ssize(part.layout);
    }

    void post_parts(Batch& batch) {
        for (Part& part : parts_) batch.send(bytes_of(part.layout), part.aggregator);
        batch.label = data_label_;
        const Buffer& data = transfer_.data;
        for (Part& part : parts_) {
            if (!data.contiguous()) part.staged.resize(part.bytes);
            const Buffer buffer =
                data.contiguous() ? Buffer::of_bytes(data.data() + part.start, part.bytes) : bytes_of(part.staged);
            if (transfer_.direction == Direction::write) {
                data.pack(part.start, part.staged);
                batch.send(buffer, part.aggregator);
            } else {
                batch.receive(buffer, part.aggregator);
            }
        }
    }

    Task serve_stripe(Count first_stripe) {
        std::vector<std::byte> layout;
        Batch batch(context_, layout_label_);
        for (int rank = 0; rank < context_.size(); ++rank) {
            if (heard_[rank].layout_bytes == 0) continue;
            layout.resize(heard_[rank].layout_bytes);
            batch.receive(bytes_of(layout), rank);
            co_await batch;
            aggregator_.add(rank, layout);
        }
        if (layout.empty()) co_return;

        Count stripe = first_stripe;
        while (aggregator_of(stripe) != context_.rank()) ++stripe;
        batch.label = data_label_;
        co_await aggregator_.serve(stripe * stripe_size_, batch);
    }

    Context& context_;
    const Transfer& transfer_;
    Count bytes_, done_ = 0;
    Count stripe_size_;
    int aggregators_;
    Aggregator aggregator_;
    std::vector<Part> parts_;
    std::vector<Notice> told_, heard_;
    Label layout_label_, data_label_;
};

}  // namespace

Task transfer_in_two_phases(Context& context, SystemFile& file, FileHints hints, Transfer transfer, Outcome& outcome,
                            std::optional<Count>& moved) {
    Intent own = intent_of(transfer, hints);
    std::vector<Intent> intents(context.size());
    co_await coll::allgather(bytes_of(own), bytes_of(intents[0]), context).task();
    const std::optional<Offset> begin = plan_aggregation(intents);
    if (!begin) co_return;

    moved = transfer.data.bytes();
    if (transfer.direction == Direction::read && moved > 0) {
        Offset size = 0;
        outcome.attempt([&] { size = file.size(); });
        moved = transfer.view.position_at(size, transfer.position, transfer.position + *moved) - transfer.position;
    }
    Rounds rounds(context, file, intents[0], transfer, *moved, outcome);
    co_await rounds.run(*begin);
}

}  // namespace tern
