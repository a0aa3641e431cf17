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
    int queued;  // the entries of the queue and the tree that touch this zone
    std::uint8_t holders;
    LockType types[room];
    Aint begins[room];
    Aint ends[room];
};

struct LockTable::Ranges {
    Zone zones[Zone::count];
    transport::Place nodes;  // of the tree, numbered without gaps
    int capacity;
    int size;
    int root;
};

LockTable::LockTable(Control& control, Count window_size)
    : control_(&control),
      zone_shift_(std::bit_width<std::uint64_t>(std::max<Count>(window_size - 1, 0) / Zone::count)) {}

Answer LockTable::acquire(const Claim& claim, const Applicant& applicant) {
    if (const auto zones = zones_of(claim); zones.size() == 1 && zones[0].try_add(claim)) return Answer::granted;

    const Latched latched(control_->queueing);
    try {
        find_ranges(!claim.is_whole());
    } catch (const Error&) {
        return Answer::no_room;
    }
    if (!enter_zones(claim)) return Answer::no_room;
    ++control_->length;
    LockEntry& entry = queue().back();
    entry = {claim.begin, claim.end, claim.type, applicant.overtakes, 0, applicant.rank, applicant.ticket};
    if (can_grant(entry)) {
        grant(entry);
        return Answer::granted;
    }
    if (applicant.waits) return Answer::queued;
    unqueue(entry);
    leave_zones(claim);
    return Answer::busy;
}

std::vector<Applicant> LockTable::release(const Claim& claim) {
    if (const auto zones = zones_of(claim); zones.size() == 1 && zones[0].try_remove(claim)) return {};

    const Latched latched(control_->queueing);
    find_ranges(false);
    if (!remove_holder(claim)) return {};
    leave_zones(claim);
    std::vector<Applicant> granted;
    for (int index = 0; index < control_->length; ++index) {
        LockEntry& entry = queue()[index];
        if (entry.holders > 0 || !entry.claim().conflicts_with(claim) || !can_grant(entry)) continue;
        granted.push_back({entry.rank, entry.ticket});
        if (grant(entry)) --index;
    }
    return granted;
}

int LockTable::ranges_in_tree() const { return ranges_ ? ranges_->size : 0; }

bool LockTable::has(const Latch& latch) const {
    if (control_ && (&latch == &control_->queueing || &latch == &control_->updates.latch)) return true;
    return ranges_ && std::ranges::any_of(ranges_->zones, [&](const Zone& zone) { return &zone.latch == &latch; });
}

bool LockTable::can_grant(const LockEntry& waiter) const {
    if (ranges_in_tree() > 0 && tree().find_conflict(waiter.claim())) return false;
    return std::ranges::none_of(queue(), [&](const LockEntry& other) {
        const bool counts = other.holders > 0 || (&other < &waiter && !waiter.overtakes);
        return counts && other.claim().conflicts_with(waiter.claim());
    });
}

// Tells whether the entry has left the queue.
bool LockTable::grant(LockEntry& waiter) {
    const Claim claim = waiter.claim();
    if (!claim.is_whole()) {
        tree().insert(ranges_->size++, claim);
    } else if (LockEntry* holder = whole_holder()) {
        ++holder->holders;
        leave_zones(claim);
    } else {
        waiter.holders = 1;
        return false;
    }
    unqueue(waiter);
    return true;
}

// Tells whether an entry has gone.
bool LockTable::remove_holder(const Claim& claim) {
    if (claim.is_whole()) {
        LockEntry* holder = whole_holder();
        if (!holder || --holder->holders > 0) return false;
        unqueue(*holder);
        return true;
    }
    const auto held = ranges_in_tree() > 0 ? tree().first_from(claim) : std::nullopt;
    if (!held || nodes()[*held].claim != claim) return false;
    tree().erase(*held);
    if (--ranges_->size != *held) tree().renumber(ranges_->size, *held);
    return true;
}

LockEntry* LockTable::whole_holder() const {
    const std::span entries = queue();
    const auto holder = std::ranges::find_if(entries, &LockEntry::holders);
    return holder == entries.end() ? nullptr : &*holder;
}

// The last zone has no end.
std::span<LockTable::Zone> LockTable::zones_of(const Claim& claim) const {
    if (!ranges_) return {};
    const auto zone_at = [&](Aint byte) {
        return ranges_->zones + std::min<Aint>(byte >> zone_shift_, Zone::count - 1);
    };
    return {zone_at(claim.begin), zone_at(claim.end - 1) + 1};
}

void LockTable::find_ranges(bool wanted) {
    if (ranges_ || !(wanted || control_->ranges)) return;
    const transport::Place place = control_->ranges ? control_->ranges : allocate(sizeof(Ranges));
    ranges_ = transport::object_at<Ranges>(place);
    if (std::exchange(control_->ranges, place) != 0) return;
    ranges_->root = ClaimNode::none;
    for (Zone& zone : ranges_->zones) zone.queued = control_->length;  // all are whole-window locks
}

std::span<LockEntry> LockTable::queue() const {
    LockEntry* first = control_->moved ? transport::object_at<LockEntry>(control_->moved) : control_->first_entries;
    return {first, static_cast<std::size_t>(control_->length)};
}

ClaimNode* LockTable::nodes() const {
    if (nodes_place_ != ranges_->nodes) nodes_ = transport::object_at<ClaimNode>(ranges_->nodes);
    nodes_place_ = ranges_->nodes;
    return nodes_;
}

ClaimTree LockTable::tree() const { return {nodes(), ranges_->root}; }

// Closes the claim's zones, and moves their holders into the tree. False if there is no room for them and the claim.
bool LockTable::enter_zones(const Claim& claim) {
    int holders = 0;  // which can only leave a closed zone
    for (Zone& zone : zones_of(claim)) {
        const Latched latched(zone.latch);
        ++zone.queued;
        holders += zone.holders;
    }
    if (!reserve(holders)) {
        leave_zones(claim);
        return false;
    }
    if (holders == 0) return true;
    for (Zone& zone : zones_of(claim)) {
        const Latched latched(zone.latch);
        for (zone.queued += zone.holders; zone.holders > 0;)
            tree().insert(ranges_->size++, zone.holder(--zone.holders));
    }
    return true;
}

// The tree has room for all waiters too, so that a release never needs memory.
bool LockTable::reserve(int zone_holders) try {
    const int entries = control_->length + 1;
    const int all = entries + ranges_in_tree() + zone_holders;
    if (all > most_entries) return false;
    if (entries > std::ssize(control_->first_entries)) enlarge(queue(), entries, control_->moved, control_->capacity);
    if (ranges_) enlarge(std::span(nodes(), ranges_->size), all, ranges_->nodes, ranges_->capacity);
    return true;
} catch (const Error&) {
    return false;
}

template <class Item>
void LockTable::enlarge(std::span<Item> items, int wanted, transport::Place& place, int& capacity) {
    static_assert(most_entries * sizeof(Item) <= transport::SharedHeap::largest_small_block);
    if (wanted <= capacity) return;
    const int enough = std::bit_ceil<unsigned>(wanted);
    const transport::Place larger = allocate(enough * sizeof(Item));
    std::ranges::copy(items, transport::object_at<Item>(larger));
    place = larger;
    capacity = enough;
}

void LockTable::unqueue(LockEntry& entry) {
    std::copy(&entry + 1, &queue().back() + 1, &entry);
    --control_->length;
}

void LockTable::leave_zones(const Claim& claim) {
    for (Zone& zone : zones_of(claim)) {
        const Latched latched(zone.latch);
        --zone.queued;
    }
}

transport::Place LockTable::allocate(Count bytes) { return lent_.emplace_back(bytes, cache_line).place(); }

}  // namespace tern
