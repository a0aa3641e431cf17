#include "comm/recovery/agreements.hpp"

#include <utility>

namespace tern::recovery {

Count Agreements::begin(Vote own) {
    forget_old_rounds();
    own.oldest_undecided = oldest_undecided_;
    const Count agreement = begun_++;
    Round& round = rounds_[agreement];
    round.vote.merge(own);
    advance(agreement, round);
    return agreement;
}

void Agreements::hear(int sender, const Notice& notice) {
    if (members_->is_lost(sender) || notice.agreement < oldest_needed_) return;
    Round& round = rounds_[notice.agreement];
    if (round.is_decided) {
        if (notice.kind == Notice::Kind::report)
            members_->send(sender, {Notice::Kind::decision, notice.agreement, round.vote});
    } else if (notice.kind == Notice::Kind::decision) {
        round.vote = notice.vote;
        decide(notice.agreement, round);
    } else {
        round.vote.merge(notice.vote);
        round.reporters.push_back(sender);
        advance(notice.agreement, round);
    }
}

void Agreements::note_losses() {
    const int old_parent = parent_;
    find_place();
    for (auto& [agreement, round] : rounds_) {
        if (!round.is_decided)
            advance(agreement, round);
        else if (parent_ != old_parent && parent_ != nobody)
            members_->send(parent_, {Notice::Kind::decision, agreement, round.vote});
    }
}

std::optional<Vote> Agreements::outcome_of(Count agreement) const {
    const auto found = rounds_.find(agreement);
    return found != rounds_.end() && found->second.is_decided ? std::optional(found->second.vote) : std::nullopt;
}

void Agreements::find_place() {
    const int own = members_->own();
    parent_ = own;
    do parent_ = parent_ == 0 ? nobody : (parent_ - 1) / 2;
    while (parent_ != nobody && members_->is_lost(parent_));
    for (int lower = 0; parent_ == nobody && lower < own; ++lower)
        if (!members_->is_lost(lower)) parent_ = lower;
    children_.clear();
    add_nearest_live_below(parent_ == nobody ? 0 : own);
}

// This member's own children are found through it as through a lost one.
void Agreements::add_nearest_live_below(int member) {
    if (member != members_->own() && !members_->is_lost(member)) return children_.push_back(member);
    for (const Count child : {2 * Count{member} + 1, 2 * Count{member} + 2})
        if (child < members_->size()) add_nearest_live_below(static_cast<int>(child));
}

void Agreements::advance(Count agreement, Round& round) {
    const auto has_reported = [&](int child) { return std::ranges::count(round.reporters, child) > 0; };
    if (agreement >= begun_ || !std::ranges::all_of(children_, has_reported)) return;
    // This covers every member whose vote has not been waited for.
    round.vote.losses_known = std::max(round.vote.losses_known, members_->losses_known());
    if (parent_ == nobody) return decide(agreement, round);
    if (std::exchange(round.reported_to, parent_) != parent_)
        members_->send(parent_, {Notice::Kind::report, agreement, round.vote});
}

void Agreements::decide(Count agreement, Round& round) {
    round.is_decided = true;
    for (const int reporter : std::exchange(round.reporters, {}))
        if (!members_->is_lost(reporter)) members_->send(reporter, {Notice::Kind::decision, agreement, round.vote});
    while (outcome_of(oldest_undecided_)) ++oldest_undecided_;
    oldest_needed_ = std::max(oldest_needed_, round.vote.oldest_undecided);
}

void Agreements::forget_old_rounds() { rounds_.erase(rounds_.begin(), rounds_.lower_bound(oldest_needed_)); }

}  // namespace tern::recovery
