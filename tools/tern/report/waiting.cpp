#include "tern/report/waiting.hpp"

#include <algorithm>
#include <tuple>

namespace tern::command {
namespace {

class WaitFinder {
public:
    explicit WaitFinder(Trace& trace) : trace_(trace) {}

    // Messages with one envelope meet their receives in the order in which both began.
    void pair_messages() {
        for (std::vector<Trace::Message>* messages : {&trace_.sends, &trace_.receives}) {
            std::erase_if(*messages, [](const Trace::Message& each) { return each.is_void; });
            std::stable_sort(messages->begin(), messages->end(), [](const Trace::Message& a, const Trace::Message& b) {
                return std::pair(a.envelope.key(), a.began) < std::pair(b.envelope.key(), b.began);
            });
        }
        auto send = trace_.sends.begin();
        for (const Trace::Message& receive : trace_.receives) {
            while (send != trace_.sends.end() && send->envelope.key() < receive.envelope.key()) ++send;
            if (send == trace_.sends.end() || send->envelope.key() != receive.envelope.key()) continue;
            // Where the clocks of two machines differ, a message may seem to leave after it has arrived.
            if (receive.awaited_in.row >= 0)
                add(receive.awaited_in, std::min(send->began, trace_[receive.awaited_in].end), send->row,
                    Wait::for_sender);
            add(receive.probed_in, send->began, send->row, Wait::for_sender);
            if (send->needs_receiver) add(send->awaited_in, receive.began, receive.row, Wait::for_receiver);
            ++send;
        }
    }

    void pair_meetings() {
        std::vector<Trace::Meeting>& all = trace_.meetings;
        std::stable_sort(all.begin(), all.end(), [](const auto& a, const auto& b) { return a.began < b.began; });
        std::map<std::tuple<int, std::uint32_t, std::uint32_t>, std::uint32_t> so_far;
        for (Trace::Meeting& each : all)
            each.number = so_far[{trace_.rows[each.row].rank, each.communicator, each.operation}]++;
        const auto in_turn = [](const Trace::Meeting& a, const Trace::Meeting& b) {
            return std::tie(a.communicator, a.operation, a.number, a.began) <
                   std::tie(b.communicator, b.operation, b.number, b.began);
        };
        std::sort(all.begin(), all.end(), in_turn);
        for (const Trace::Meeting& each : all) {
            if (each.awaited_in.row < 0) continue;
            // One that left before the last came, as in a broadcast, was not waiting for that one.
            Trace::Meeting leaving = each;
            leaving.began = std::max(each.began, trace_[each.awaited_in].end);
            const Trace::Meeting& last = *std::prev(std::upper_bound(all.begin(), all.end(), leaving, in_turn));
            add(each.awaited_in, last.began, last.row, Wait::in_collective);
        }
    }

    std::vector<Wait> longest_of_each_call() && {
        std::sort(waits_.begin(), waits_.end(), [](const Wait& a, const Wait& b) {
            return std::tie(a.call.row, a.call.call, b.until, a.kind) <
                   std::tie(b.call.row, b.call.call, a.until, b.kind);
        });
        const auto same_call = [](const Wait& a, const Wait& b) {
            return a.call.row == b.call.row && a.call.call == b.call.call;
        };
        waits_.erase(std::unique(waits_.begin(), waits_.end(), same_call), waits_.end());
        return std::move(waits_);
    }

private:
    void add(Trace::CallIndex call, Nanoseconds until, int for_row, Wait::Kind kind) {
        if (call.row < 0 || trace_.rows[call.row].rank == trace_.rows[for_row].rank) return;
        if (until > trace_[call].begin && until <= trace_[call].end) waits_.push_back({call, until, for_row, kind});
    }

    Trace& trace_;
    std::vector<Wait> waits_;
};

// The rows at one instant, as trees: each that waits hangs below the one that it waits for, and roots take the blame.
class WaitForest {
public:
    explicit WaitForest(const Trace& trace) : trace_(trace), nodes_(trace.rows.size()), blame_(trace.ranks) {}

    void begin(const Wait& wait, Nanoseconds now) {
        if (root_of(wait.for_row) == wait.call.row) {  // a circle, as clocks that differ can make
            blame_[trace_.rows[wait.for_row].rank][wait.kind] += wait.until - now;
            return;
        }
        charge(wait.call.row, now);
        move_weight(wait, now, +1);
        nodes_[wait.call.row].waits_for = wait.for_row;
    }

    void end(const Wait& wait, Nanoseconds now) {
        Node& node = nodes_[wait.call.row];
        if (std::exchange(node.waits_for, -1) < 0) return;
        node.charged_until = now;
        move_weight(wait, now, -1);
    }

    std::vector<Blame> blame() && { return std::move(blame_); }

private:
    struct Node {
        int waits_for = -1;
        std::array<int, Wait::kind_count> waits_below{};
        Nanoseconds charged_until = 0;
    };

    int root_of(int row) const {
        while (nodes_[row].waits_for >= 0) row = nodes_[row].waits_for;
        return row;
    }

    void charge(int root, Nanoseconds now) {
        Node& node = nodes_[root];
        const Nanoseconds time = now - std::exchange(node.charged_until, now);
        for (int kind = 0; kind < Wait::kind_count; ++kind)
            blame_[trace_.rows[root].rank][kind] += node.waits_below[kind] * time;
    }

    void move_weight(const Wait& wait, Nanoseconds now, int sign) {
        auto weight = nodes_[wait.call.row].waits_below;
        ++weight[wait.kind];
        for (int row = wait.for_row; row >= 0; row = nodes_[row].waits_for) {
            if (nodes_[row].waits_for < 0) charge(row, now);
            for (int kind = 0; kind < Wait::kind_count; ++kind) nodes_[row].waits_below[kind] += sign * weight[kind];
        }
    }

    const Trace& trace_;
    std::vector<Node> nodes_;
    std::vector<Blame> blame_;
};

}  // namespace

std::vector<Wait> find_waits(Trace& trace) {
    WaitFinder finder(trace);
    finder.pair_messages();
    finder.pair_meetings();
    return std::move(finder).longest_of_each_call();
}

std::vector<Blame> assign_blame(const Trace& trace, const std::vector<Wait>& waits) {
    std::vector<std::tuple<Nanoseconds, bool, std::uint32_t>> changes;  // at one time, ends come first
    for (std::uint32_t index = 0; index < waits.size(); ++index) {
        changes.emplace_back(trace[waits[index].call].begin, true, index);
        changes.emplace_back(waits[index].until, false, index);
    }
    std::sort(changes.begin(), changes.end());
    WaitForest forest(trace);
    for (const auto& [time, begins, index] : changes)
        begins ? forest.begin(waits[index], time) : forest.end(waits[index], time);
    return std::move(forest).blame();
}

}  // namespace tern::command
