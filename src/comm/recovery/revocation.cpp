#include "comm/recovery/revocation.hpp"

namespace tern::recovery {

void Revocation::begin() {
    has_begun_ = true;
    const int size = members_->size();
    const auto ahead = [&](Count distance) { return static_cast<int>((members_->own() + distance) % size); };
    for (Count power = 1; power < size; power *= 2) {
        const Count end = std::min<Count>(2 * power, size);
        Count distance = power;
        while (distance < end && (members_->is_lost(ahead(distance)) || unaware_.contains(ahead(distance)))) ++distance;
        if (distance < end && informed_.insert(ahead(distance)).second)
            members_->send(ahead(distance), {Notice::Kind::revoke});
    }
}

void Revocation::hear(int sender, const Notice& notice) {
    (notice.kind == Notice::Kind::unaware ? unaware_ : informed_).insert(sender);
    if (!has_begun_ || notice.kind == Notice::Kind::unaware) begin();
}

void Revocation::note_losses() {
    if (has_begun_) begin();
}

}  // namespace tern::recovery
