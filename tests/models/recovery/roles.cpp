#include "roles.hpp"

namespace model {
namespace {

constexpr int bits_of_flag = 31;

bool counts(const Vote& outcome, int member) {
    return (outcome.flags[member / bits_of_flag] >> member % bits_of_flag & 1) == 0;
}

Verdict judge_outcome(const Vote& outcome, int members, std::span<const int> deaths) {
    if (outcome.losses_known > std::ssize(deaths)) return "a loss is invented";
    for (int member = 0; member < members; ++member) {
        if (counts(outcome, member)) continue;
        if (!std::ranges::count(deaths, member)) return "a survivor's vote is not counted";
        if (!std::ranges::count(deaths.first(outcome.losses_known), member)) return "a missing vote is not explained";
    }
    return {};
}

}  // namespace

bool Voter::can_act() const {
    const Count begun = std::ssize(outcomes_), overlap = stage_->scene.overlap;
    return begun < stage_->scene.agreements && (begun < overlap || outcomes_[begun - overlap]);
}

void Voter::act() {
    Vote own{.context = outcomes_.size()};
    own.flags[stage_->own() / bits_of_flag] = ~(1 << stage_->own() % bits_of_flag);
    outcomes_.emplace_back();
    agreements_.begin(own);
    collect_outcomes();
}

void Voter::hear(int sender, const Notice& notice) {
    Notice heard = notice;
    if (stage_->has(Fault::nothing_is_forgotten)) heard.vote.oldest_undecided = 0;
    if (stage_->has(Fault::all_is_forgotten)) heard.vote.oldest_undecided = notice.agreement + 1;
    if (stage_->has(Fault::the_dead_are_heard) && notice.kind == Notice::Kind::decision)
        stage_->taken_for_alive = sender;
    const bool is_late = agreements_.outcome_of(notice.agreement).has_value();
    agreements_.hear(sender, heard);
    stage_->taken_for_alive = -1;
    if (is_late && stage_->has(Fault::late_reports_get_no_answer)) stage_->outbox.clear();
    collect_outcomes();
}

void Voter::note_losses() {
    agreements_.note_losses();
    if (stage_->has(Fault::decisions_are_not_handed_on))
        std::erase_if(stage_->outbox, [&](const Letter& letter) { return outcomes_[letter.notice.agreement]; });
    collect_outcomes();
}

void Voter::collect_outcomes() {
    for (Count number = 0; number < std::ssize(outcomes_); ++number) {
        const std::optional<Vote> outcome = agreements_.outcome_of(number);
        has_changed_its_mind_ |= outcome && outcomes_[number] && outcome != outcomes_[number];
        if (outcome) outcomes_[number] = outcome;
    }
}

// It keeps those that others may lag behind by, its own, and those that others may be ahead by.
Verdict Voter::judge() const {
    if (agreements_.rounds_kept() > 3 * stage_->scene.overlap) return "memory grows";
    return has_changed_its_mind_ ? "an outcome has changed" : "";
}

Verdict Voter::judge(std::span<const Voter* const> survivors, std::span<const int> deaths) {
    const Voter& first = *survivors[0];
    for (const Voter* each : survivors)
        if (std::ranges::count(each->outcomes_, std::optional<Vote>()) > 0) return "a survivor waits for ever";
    for (const Voter* each : survivors)
        if (each->outcomes_ != first.outcomes_) return "outcomes differ";
    for (std::size_t number = 0; number < first.outcomes_.size(); ++number) {
        const Vote& outcome = *first.outcomes_[number];
        if (outcome.context != number) return "agreements are mixed";
        if (const Verdict verdict = judge_outcome(outcome, first.stage_->size(), deaths); !verdict.empty())
            return verdict;
    }
    return {};
}

void Revoker::act() {
    has_heard_ |= is_aware_;
    if (has_heard_ && (is_aware_ || !stage_->has(Fault::early_revocations_stay_put))) revocation_.begin();
    is_aware_ = true;
}

void Revoker::hear(int sender, const Notice& notice) {
    has_heard_ = true;
    if (is_aware_)
        revocation_.hear(sender, notice);
    else if (!stage_->has(Fault::the_unaware_are_silent))
        stage_->send(sender, {Notice::Kind::unaware});
}

Verdict Revoker::judge(std::span<const Revoker* const> survivors, std::span<const int> /*deaths*/) {
    const bool is_seen = std::ranges::any_of(survivors, [](auto* each) { return each->is_aware_ && each->has_heard_; });
    return is_seen && !std::ranges::all_of(survivors, &Revoker::has_heard_) ? "a survivor never hears" : "";
}

}  // namespace model
