// What a member does with its agreements or its revocation, as `recovery::Record` does, and what must come of it.
#pragma once

#include <span>
#include <string_view>

#include "comm/recovery/agreements.hpp"
#include "comm/recovery/revocation.hpp"
#include "stage.hpp"

namespace model {

using Verdict = std::string_view;  // empty if all is well

class Voter {
public:
    static constexpr bool must_act = true;

    explicit Voter(Stage& stage) : stage_(&stage), agreements_(stage) {}
    friend auto operator<=>(const Voter&, const Voter&) = default;  // NOLINT(modernize-use-nullptr)

    bool can_act() const;
    void act();
    void hear(int sender, const Notice& notice);
    void note_losses();

    // The first holds after every step, and the second whenever nothing more must happen.
    Verdict judge() const;
    static Verdict judge(std::span<const Voter* const> survivors, std::span<const int> deaths);

private:
    void collect_outcomes();

    Stage* stage_;
    tern::recovery::Agreements agreements_;
    std::vector<std::optional<Vote>> outcomes_;
    bool has_changed_its_mind_ = false;
};

// It gets the communicator at any time or never, and may then revoke it.
class Revoker {
public:
    static constexpr bool must_act = false;

    explicit Revoker(Stage& stage)
        : stage_(&stage), revocation_(stage), may_revoke_(stage.own() < stage.scene.revokers) {}
    friend auto operator<=>(const Revoker&, const Revoker&) = default;  // NOLINT(modernize-use-nullptr)

    bool can_act() const { return !is_aware_ || (may_revoke_ && !has_heard_); }
    void act();
    void hear(int sender, const Notice& notice);
    void note_losses() { revocation_.note_losses(); }

    Verdict judge() const { return {}; }
    static Verdict judge(std::span<const Revoker* const> survivors, std::span<const int> deaths);

private:
    Stage* stage_;
    tern::recovery::Revocation revocation_;
    bool may_revoke_;
    bool is_aware_ = false;
    bool has_heard_ = false;
};

}  // namespace model
