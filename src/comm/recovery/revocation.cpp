#include "comm/recovery/revocation.hpp"

namespace tern::recovery {

void Revocation::begin() {
    has_begun_ = true;
    const Count size = members_->size();
    const auto ahead = [&](Count distance) { return static_cast<int>((members_->own() + distance) % size); };
    const auto tell_first_able = [&](Count distance, Count end, auto next) {
        while (distance < end && (members_->is_lost(ahead(distance)) || unaware_.contains(ahead(distance))))
            distance = next(distance);
        if (distance < end && informed_.insert(ahead(distance)).second)
            members_->send(ahead(distance), {Notice::Kind::revoke});
    };
    tell_first_able(1, size, [](Count distance) { return distance + 1; });
    for (Count power = 2; power < size; power *= 2)
        tell_first_able(power, std::min(2 * power, size), [&](Count distance) { return 2 * distance - power + 1; });
}

void Revocation::hear(int sender, const Notice& notice) {
    (notice.kind == Notice::Kind::unaware ? unaware_ : informed_).insert(sender);
    if (!has_begun_ || notice.kind == Notice::Kind::unaware) begin();
}

void Revocation::note_losses() {
    if (has_begun_) begin();
}

}  // namespace tern::recovery
