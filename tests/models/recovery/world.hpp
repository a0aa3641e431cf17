// All members, the notices on their way, and the events that can come next.
//
// A step is atomic, but what a dead member has sent to another may be cut off at any point. That covers a death between
// two sends of one step. Members and notices are numbered as they turn up, which keeps a state small.
#pragma once

#include <array>
#include <map>

#include "roles.hpp"

namespace model {

struct Event {
    enum class Kind { act, deliver, learn, cut_off, die };

    Kind kind;
    int member;
    int other = 0;  // the sender, or how many losses the member knows afterwards
};

struct State {
    struct InFlight {
        int to, from, notice;
    };
    static constexpr int dead = -1;

    std::vector<int> members;
    std::vector<int> deaths;
    std::vector<InFlight> notices;  // by receiver, sender and age
};

template <class Value>
class Numbering {
public:
    int number_of(const Value& value) {
        const auto [place, is_new] = numbers_.try_emplace(value, static_cast<int>(values_.size()));
        if (is_new) values_.push_back(&place->first);
        return place->second;
    }
    const Value& operator[](int number) const { return *values_[number]; }

private:
    std::map<Value, int> numbers_;
    std::vector<const Value*> values_;
};

template <class Role>
class World {
public:
    explicit World(const Scene& scene) : stage_(scene) {}

    State start() {
        State state;
        for (int own = 0; own < stage_.size(); ++own) {
            stage_.view = {own, {}};
            state.members.push_back(members_.number_of({stage_.view, Role(stage_)}));
        }
        return state;
    }

    // Tells whether one of them must happen.
    bool find_events(const State& state, std::vector<Event>& events) const {
        using enum Event::Kind;
        bool any_is_due = !state.notices.empty();
        events.clear();
        for (int member = 0; member < stage_.size(); ++member) {
            if (state.members[member] == State::dead) continue;
            const auto& [view, role] = members_[state.members[member]];
            if (role.can_act()) events.push_back({act, member});
            for (auto known = view.losses.size() + 1; known <= state.deaths.size(); ++known)
                events.push_back({learn, member, static_cast<int>(known)});
            if (std::ssize(state.deaths) < stage_.scene.deaths) events.push_back({die, member});
            any_is_due |= (Role::must_act && role.can_act()) || view.losses.size() < state.deaths.size();
        }
        const State::InFlight* previous = nullptr;
        for (const State::InFlight& each : state.notices) {
            if (previous && previous->to == each.to && previous->from == each.from) continue;
            previous = &each;
            events.push_back({deliver, each.to, each.from});
            if (state.members[each.from] == State::dead) events.push_back({cut_off, each.to, each.from});
        }
        return any_is_due;
    }

    Verdict apply(const Event& event, State& state) {
        const auto is_on_link = [&](const auto& each) { return each.to == event.member && each.from == event.other; };
        switch (event.kind) {
            case Event::Kind::act: return take_step(event, 0, state);
            case Event::Kind::learn:
                return take_step(event, logs_.number_of({state.deaths.begin(), state.deaths.begin() + event.other}),
                                 state);
            case Event::Kind::deliver: {
                const auto oldest = std::ranges::find_if(state.notices, is_on_link);
                const int notice = oldest->notice;
                state.notices.erase(oldest);
                return take_step(event, notice, state);
            }
            case Event::Kind::cut_off: std::erase_if(state.notices, is_on_link); break;
            case Event::Kind::die:
                state.members[event.member] = State::dead;
                state.deaths.push_back(event.member);
                std::erase_if(state.notices, [&](const auto& each) { return each.to == event.member; });
        }
        return {};
    }

    Verdict judge_rest(const State& state) const {
        std::vector<const Role*> survivors;
        for (const int member : state.members)
            if (member != State::dead) survivors.push_back(&members_[member].second);
        return Role::judge(survivors, state.deaths);
    }

private:
    struct Step {
        int member;
        std::vector<State::InFlight> sent;
        Verdict verdict;
    };

    // `input` is the number of the notice, or of the log of losses.
    Verdict take_step(const Event& event, int input, State& state) {
        int& member = state.members[event.member];
        const auto [place, is_new] = steps_.try_emplace({member, static_cast<int>(event.kind), event.other, input});
        if (is_new) place->second = compute_step(member, event, input);
        const Step& step = place->second;
        member = step.member;
        const auto link_of = [](const State::InFlight& each) { return std::pair(each.to, each.from); };
        for (const State::InFlight& each : step.sent)
            if (state.members[each.to] != State::dead)
                state.notices.insert(std::ranges::upper_bound(state.notices, link_of(each), {}, link_of), each);
        return step.verdict;
    }

    Step compute_step(int member, const Event& event, int input) {
        stage_.view = members_[member].first;
        stage_.outbox.clear();
        Role role = members_[member].second;
        if (event.kind == Event::Kind::act) {
            role.act();
        } else if (event.kind == Event::Kind::deliver) {
            role.hear(event.other, notices_[input]);
        } else {
            stage_.view.losses = logs_[input];
            if (!stage_.has(Fault::losses_are_not_noted)) role.note_losses();
        }
        Step step{members_.number_of({stage_.view, role}), {}, role.judge()};
        for (const Letter& each : stage_.outbox)
            step.sent.push_back({each.to, event.member, notices_.number_of(each.notice)});
        return step;
    }

    Stage stage_;
    Numbering<std::pair<View, Role>> members_;
    Numbering<Notice> notices_;
    Numbering<std::vector<int>> logs_;
    std::map<std::array<int, 4>, Step> steps_;
};

}  // namespace model
