#include "explorer/search.hpp"

#include <unordered_map>

#include "explorer/machine.hpp"

namespace model {
namespace {

class Search {
public:
    explicit Search(const Scene& scene) : scene_(scene) {}

    Outcome run() {
        visit(0, 0);
        if (machine.fault) return {states_.size(), machine.fault, schedule_to(states_.size() - 1)};

        // Spreads backwards from the ends.
        std::vector<bool> can_end(states_.size());
        while (!ends_.empty()) {
            const std::uint32_t state = ends_.back();
            ends_.pop_back();
            if (can_end[state]) continue;
            can_end[state] = true;
            ends_.insert(ends_.end(), states_[state].before.begin(), states_[state].before.end());
        }
        for (std::size_t state = 0; state < states_.size(); ++state)
            if (!can_end[state]) return {states_.size(), "the threads can never end", schedule_to(state)};
        return {states_.size()};
    }

private:
    struct State {
        std::vector<std::uint32_t> before;  // from the first of them it was first reached
        int move;
    };

    void visit(std::uint32_t previous, int last_move) {
        const std::uint32_t fresh = states_.size();
        const std::uint32_t state =
            machine.fault ? fresh : numbers_.try_emplace(machine.fingerprint(), fresh).first->second;
        if (state != fresh) return states_[state].before.push_back(previous);
        states_.push_back({{previous}, last_move});
        if (!machine.fault && machine.has_ended()) {
            ends_.push_back(state);
            if (scene_.conclude) scene_.conclude();
        }

        Machine::Snapshot snapshot;
        for (int move = 0; move < Machine::moves && !machine.fault; ++move) {
            if (!machine.can_make(move)) continue;
            machine.save(snapshot, move);
            machine.make(move);
            visit(state, move);
            machine.restore(snapshot, move);
        }
    }

    std::string schedule_to(std::size_t state) const {
        std::string schedule;
        for (; state != 0; state = states_[state].before[0]) schedule.insert(0, 1, "012abc"[states_[state].move]);
        return schedule;
    }

    const Scene& scene_;
    std::unordered_map<std::uint64_t, std::uint32_t> numbers_;  // by fingerprint
    std::vector<State> states_;
    std::vector<std::uint32_t> ends_;
};

}  // namespace

Outcome explore(const Scene& scene, Bug bug) {
    machine.start(scene, bug);
    return Search(scene).run();
}

}  // namespace model
