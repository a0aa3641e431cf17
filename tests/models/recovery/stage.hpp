// The one `recovery::Members` of the model. It shows each member's view in turn, so that members are plain values.
#pragma once

#include <vector>

#include "comm/recovery/members.hpp"

namespace model {

using tern::Count;
using tern::recovery::Notice;
using tern::recovery::Vote;

// Each takes one part of a mechanism away.
enum class Fault {
    none,
    losses_are_not_noted,
    the_dead_are_heard,
    decisions_are_not_handed_on,
    late_reports_get_no_answer,
    losses_are_not_counted,
    nothing_is_forgotten,
    all_is_forgotten,
    the_unaware_are_silent,
    early_revocations_stay_put,
};

struct Scene {
    int members;
    int deaths;
    int agreements = 1;
    int overlap = 1;  // how many agreements a member may have undecided
    int revokers = 1;
    Fault fault = Fault::none;
};

struct View {
    friend auto operator<=>(const View&, const View&) = default;  // NOLINT(modernize-use-nullptr)

    int own = 0;
    std::vector<int> losses;  // the start of the one order of deaths
};

struct Letter {
    int to;
    Notice notice;
};

class Stage final : public tern::recovery::Members {
public:
    explicit Stage(const Scene& played) : scene(played) {}

    int size() const override { return scene.members; }
    int own() const override { return view.own; }
    bool is_lost(int member) const override {
        return member != taken_for_alive && std::ranges::count(view.losses, member);
    }
    Count losses_known() const override { return has(Fault::losses_are_not_counted) ? 0 : std::ssize(view.losses); }
    void send(int member, const Notice& notice) override { outbox.push_back({member, notice}); }

    bool has(Fault fault) const { return scene.fault == fault; }

    const Scene scene;
    View view;
    std::vector<Letter> outbox;
    int taken_for_alive = -1;
};

}  // namespace model
