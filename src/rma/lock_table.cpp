#include "rma/lock_table.hpp"

#include <algorithm>
#include <bit>

#include "base/error.hpp"

namespace tern {

struct alignas(cache_line) LockTable::Zone {
    static constexpr int count = 64;
    static constexpr int room = 3;

    Claim holder(int index) const { return {begins[index], ends[index], types[index]}; }

    bool try_add(const Claim& claim) {
        const Latched latched(latch);
        if (queued > 0 || holders == room) return false;
        for (int index = 0; index < holders; ++index)
            if (holder(index).conflicts_with(claim)) return false;
        set(holders++, claim);
        return true;
    }

    bool try_remove(const Claim& claim) {
        const Latched latched(latch);
        for (int index = 0; index < holders; ++index) {
            if (holder(index) != claim) continue;
            set(index, holder(--holders));
            return true;
        }
        return false;
    }

    void set(int index, const Claim& claim) {
        begins[index] = claim.begin;
        ends[index] = claim.end;
        types[index] = claim.type;
    }

    Latch latch;
    int queued;  // the entries of the queue that touch this zone
    std::uint8_t holders;
    LockType types[room];
    Aint begins[room];
    Aint ends[room];
};

LockTable::LockTable(Control& control, Count window_size)
    : control_(&control),
      zone_shift_(std::bit_width<std::uint64_t>(std::max<Count>(window_size - 1, 0) / Zone::count)) {}

Answer LockTable::acquire(const Claim& claim, const Applicant& applicant) {
    if (const auto zones = zones_of(claim); zones.size() == 1 && zones[0].try_add(claim)) return Answer::granted;

    const Latched latched(control_->queueing);
    try {
        find_zones(!claim.is_whole());
        if (!reserve(control_->length + 1 + Zone::room * std::ssize(zones_of(claim)))) return Answer::no_room;
    } catch (const Error&) {
        return Answer::no_room;
    }
    for (Zone& zone : zones_of(claim)) {
        const Latched zone_latched(zone.latch);
        for (zone.queued += 1 + zone.holders; zone.holders > 0;) {
            const Claim held = zone.holder(--zone.holders);
            append({held.begin, held.end, held.type, false, 1});
        }
    }
    append({claim.begin, claim.end, claim.type, applicant.overtakes, 0, applicant.rank, applicant.ticket});

    LockEntry& entry = queue().back();
    if (!can_grant(entry)) {
        if (applicant.waits) return Answer::queued;
        remove(entry);
        return Answer::busy;
    }
    LockEntry& equal = *std::ranges::find_if(
        queue(), [&](const LockEntry& each) { return &each == &entry || (each.holders > 0 && each.claim() == claim); });
    ++equal.holders;
    if (&equal != &entry) remove(entry);
    return Answer::granted;
}

std::vector<Applicant> LockTable::release(const Claim& claim) {
    if (const auto zones = zones_of(claim); zones.size() == 1 && zones[0].try_remove(claim)) return {};

    const Latched latched(control_->queueing);
    find_zones(false);
    const std::span entries = queue();
    const auto held =
        std::ranges::find_if(entries, [&](const LockEntry& each) { return each.holders > 0 && each.claim() == claim; });
    if (held == entries.end() || --held->holders > 0) return {};
    remove(*held);
    std::vector<Applicant> granted;
    for (LockEntry& entry : queue()) {
        if (entry.holders > 0 || !entry.claim().conflicts_with(claim) || !can_grant(entry)) continue;
        entry.holders = 1;
        granted.push_back({entry.rank, entry.ticket});
    }
    return granted;
}

bool LockTable::can_grant(const LockEntry& waiter) const {
    return std::ranges::none_of(queue(), [&](const LockEntry& other) {
        const bool counts = other.holders > 0 || (&other < &waiter && !waiter.overtakes);
        return counts && other.claim().conflicts_with(waiter.claim());
    });
}

// The last zone has no end.
std::span<LockTable::Zone> LockTable::zones_of(const Claim& claim) const {
    if (!zones_) return {};
    const auto zone_at = [&](Aint byte) { return zones_ + std::min<Aint>(byte >> zone_shift_, Zone::count - 1); };
    return {zone_at(claim.begin), zone_at(claim.end - 1) + 1};
}

void LockTable::find_zones(bool wanted) {
    if (zones_ || !(wanted || control_->zones)) return;
    const transport::Place place = control_->zones ? control_->zones : allocate(Zone::count * sizeof(Zone));
    zones_ = transport::object_at<Zone>(place);
    if (std::exchange(control_->zones, place) != 0) return;
    for (Zone& zone : std::span(zones_, Zone::count)) zone.queued = control_->length;  // all are whole-window locks
}

std::span<LockEntry> LockTable::queue() const {
    LockEntry* first = control_->moved ? transport::object_at<LockEntry>(control_->moved) : control_->first_entries;
    return {first, static_cast<std::size_t>(control_->length)};
}

bool LockTable::reserve(int entries) {
    if (entries <= std::max<int>(control_->capacity, std::size(control_->first_entries))) return true;
    if (entries > most_entries) return false;
    const int capacity = std::bit_ceil<unsigned>(entries);
    const transport::Place place = allocate(capacity * sizeof(LockEntry));
    std::ranges::copy(queue(), transport::object_at<LockEntry>(place));
    control_->moved = place;
    control_->capacity = capacity;
    return true;
}

void LockTable::append(const LockEntry& entry) {
    ++control_->length;
    queue().back() = entry;
}

void LockTable::remove(LockEntry& entry) {
    for (Zone& zone : zones_of(entry.claim())) {
        const Latched latched(zone.latch);
        --zone.queued;
    }
    std::copy(&entry + 1, &queue().back() + 1, &entry);
    --control_->length;
}

transport::Place LockTable::allocate(Count bytes) {
    static_assert(most_entries * sizeof(LockEntry) <= transport::SharedHeap::largest_small_block);
    return lent_.emplace_back(bytes, cache_line).place();
}

}  // namespace tern
