#include "rma/directory.hpp"

#include <algorithm>

#include "comm/agreement.hpp"
#include "comm/collectives.hpp"
#include "p2p/batch.hpp"
#include "p2p/transfer.hpp"

namespace tern {
namespace {

// No machine holds this much, and sums that stop here cannot overflow.
constexpr Count largest_total = Count{1} << 61;

// From the owner to the others.
struct Opening {
    transport::Place table = 0;  // zero if there was no memory for it
    Wish all;
};

}  // namespace

Wish Directory::open(Context& window, std::span<const int> ranks, const Wish& own) {
    const Label label = next_local_label(window);
    if (window.rank() == ranks[0]) return create(window, label, ranks, own);
    Opening opening;
    send_now(bytes_of(own), ranks[0], label, window);
    receive_now(bytes_of(opening), ranks[0], label, window);
    if (opening.table == 0) fail(ErrorClass::no_mem, "rank {} could not set up its part of the window", ranks[0]);
    parts_ = {transport::object_at<Part>(opening.table), ranks.size()};
    return opening.all;
}

Wish Directory::create(const Context& window, const Label& label, std::span<const int> ranks, const Wish& own) {
    std::vector<Wish> wishes(ranks.size(), own);
    Opening opening;
    Batch batch(window, label);
    const auto tell_others = [&] {
        for (const int rank : ranks.subspan(1)) batch.send(bytes_of(opening), rank);
        batch.wait();
    };
    for (std::size_t index = 1; index < ranks.size(); ++index) batch.receive(bytes_of(wishes[index]), ranks[index]);
    batch.wait();
    try {
        memory_ = WindowMemory(std::ssize(ranks) * Count{sizeof(Part)}, alignof(Part));
    } catch (const Error&) {
        tell_others();
        throw;
    }
    parts_ = {reinterpret_cast<Part*>(memory_.address), ranks.size()};
    Wish& all = opening.all;
    for (std::size_t index = 0; index < ranks.size(); ++index) {
        const Wish& wish = wishes[index];
        parts_[index] = {ranks[index], all.size};
        all = {std::min(all.size + std::min(wish.size, largest_total), largest_total),
               std::max(all.alignment, wish.alignment), all.noncontiguous && wish.noncontiguous};
    }
    opening.table = memory_.place();
    tell_others();
    return all;
}

Part* Directory::find(int rank) const {
    const auto part = std::ranges::lower_bound(parts_, rank, {}, &Part::rank);
    return part != parts_.end() && part->rank == rank ? &*part : nullptr;
}

}  // namespace tern
