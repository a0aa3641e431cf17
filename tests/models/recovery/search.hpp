// Two ways through a world's orders of events: all of them, and random ones.
#pragma once

#include <random>
#include <string>
#include <unordered_map>

#include "world.hpp"

namespace model {

struct Finding {
    Verdict verdict;
    std::vector<Event> events;  // that lead to it
    Count states = 0;

    std::string story() const {
        constexpr const char* verbs[] = {" acts ", " hears from ", " knows of losses: ", " is cut off from ", " dies "};
        std::string text;
        for (const Event& event : events) {
            const bool has_other = event.kind != Event::Kind::act && event.kind != Event::Kind::die;
            text += std::to_string(event.member) + verbs[static_cast<int>(event.kind)] +
                    (has_other ? std::to_string(event.other) : "") + '\n';
        }
        return text;
    }
};

// States are told apart by a 64-bit hash.
inline std::uint64_t hash_of(const State& state) {
    std::uint64_t hash = state.deaths.size();
    const auto add = [&](std::uint64_t value) {
        hash = (hash ^ value) * 0x9e3779b97f4a7c15 + 1;
        hash = (hash ^ hash >> 29) * 0xd6e8feb86659fd93;
        hash ^= hash >> 32;
    };
    for (const int member : state.members) add(member);
    for (const int member : state.deaths) add(member);
    for (const auto& each : state.notices) add(std::uint64_t(each.notice) << 16 | each.to << 8 | each.from);
    return hash;
}

template <class Role>
class FullSearch {
public:
    explicit FullSearch(const Scene& scene) : world_(scene) {}

    Finding run() {
        finding_.verdict = visit(world_.start());
        finding_.states = std::ssize(is_on_path_);
        return finding_;
    }

private:
    Verdict visit(const State& state) {
        const auto [place, is_new] = is_on_path_.try_emplace(hash_of(state), true);
        bool& is_on_path = place->second;
        if (!is_new) return is_on_path ? "notices go round for ever" : "";
        std::vector<Event> events;
        if (!world_.find_events(state, events))
            if (const Verdict verdict = world_.judge_rest(state); !verdict.empty()) return verdict;
        State next;
        for (const Event& event : events) {
            next = state;
            finding_.events.push_back(event);
            Verdict verdict = world_.apply(event, next);
            if (verdict.empty()) verdict = visit(next);
            if (!verdict.empty()) return verdict;
            finding_.events.pop_back();
        }
        is_on_path = false;
        return {};
    }

    World<Role> world_;
    std::unordered_map<std::uint64_t, bool> is_on_path_;
    Finding finding_;
};

template <class Role>
Finding try_all_orders(const Scene& scene) {
    return FullSearch<Role>(scene).run();
}

// Each kind of event gets its own odds in a run, so some runs hear of losses late and some lose many members at once.
// Low members die more often, since the tree's top matters most.
template <class Role>
Finding try_random_order(const Scene& scene, unsigned seed) {
    constexpr Count most_events = 1'000'000;
    std::mt19937 chance(seed);
    const auto rarity = [&](unsigned bits) { return 1U << chance() % bits; };
    const unsigned rarities[] = {rarity(4), rarity(3), rarity(6), rarity(4), 4 * rarity(6)};
    World<Role> world(scene);
    State state = world.start();
    Finding finding;
    for (std::vector<Event> events; finding.verdict.empty(); ++finding.states) {
        if (finding.states == most_events) return {"notices go round for ever", {}};
        if (!world.find_events(state, events)) finding.verdict = world.judge_rest(state);
        if (events.empty() || !finding.verdict.empty()) break;
        const auto odds = [&](const Event& event) {
            return rarities[static_cast<int>(event.kind)] * (event.kind == Event::Kind::die ? 1 + event.member : 1);
        };
        Event event = events[chance() % events.size()];
        while (chance() % odds(event) != 0) event = events[chance() % events.size()];
        finding.events.push_back(event);
        finding.verdict = world.apply(event, state);
    }
    return finding;
}

}  // namespace model
