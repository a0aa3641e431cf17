#include "survey/report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "survey/stack.hpp"

namespace tern::survey {
namespace {

constexpr std::size_t most_links_shown = 8;
constexpr std::size_t most_groups_shown = 64;
constexpr std::size_t most_ranges_shown = 16;
constexpr std::size_t most_callers_shown = 6;

using Chain = std::vector<const RankState*>;

// Only its holder knows who has a lock.
void find_lock_holders(RankStates& states) {
    constexpr std::size_t most_holders = 32;
    std::multimap<std::pair<std::uint64_t, int>, std::pair<int, const Lock*>> holders;  // by window and target
    for (const RankState& state : states)
        for (const Item& item : state.items)
            if (item.kind == Item::Kind::held_lock)
                holders.insert({{item.lock.window, item.peer}, {state.rank, &item.lock}});
    for (RankState& state : states) {
        if (state.items.empty() || state.items[0].kind != Item::Kind::wanted_lock) continue;
        const Item& wanted = state.items[0];
        for (const int target : {wanted.peer, any_source}) {
            for (auto [each, end] = holders.equal_range({wanted.lock.window, target});
                 each != end && state.waits_for.size() < most_holders; ++each) {
                const auto [holder, held] = each->second;
                if (std::max(held->begin, wanted.lock.begin) < std::min(held->end, wanted.lock.end))
                    state.waits_for.push_back(holder);
            }
        }
    }
}

// By a depth-first search. The states are in the order of their ranks.
Chain find_cycle(const RankStates& states) {
    enum class Mark { unseen, on_path, done };
    std::vector<Mark> marks(states.size());
    std::vector<std::size_t> edges_followed(states.size());
    const auto before = [](const RankState& state, int rank) { return state.rank < rank; };
    for (std::size_t start = 0; start < states.size(); ++start) {
        for (Chain path{&states[start]}; !path.empty();) {
            const std::size_t here = path.back() - states.data();
            marks[here] = Mark::on_path;
            if (edges_followed[here] == states[here].waits_for.size()) {
                marks[here] = Mark::done;
                path.pop_back();
                continue;
            }
            const int rank = states[here].waits_for[edges_followed[here]++];
            const auto next = std::lower_bound(states.begin(), states.end(), rank, before);
            if (next == states.end() || next->rank != rank) continue;
            const Mark mark = marks[next - states.begin()];
            if (mark == Mark::on_path) return {std::find(path.begin(), path.end(), &*next), path.end()};
            if (mark == Mark::unseen) path.push_back(&*next);
        }
    }
    return {};
}

// Who passes data to whom inside a collective is no concern of the program's, so one rank stands for such a stretch.
Chain without_relays(const Chain& cycle) {
    Chain kept;
    const RankState* previous = cycle.back();
    for (const RankState* state : cycle) {
        if (state->context.empty() || state->context != previous->context || state->call != previous->call)
            kept.push_back(state);
        previous = state;
    }
    return kept.empty() ? cycle : kept;
}

std::string describe_cycle(const Chain& cycle) {
    std::string text;
    for (std::size_t link = 0; link < cycle.size(); ++link) {
        if (link == most_links_shown - 2 && cycle.size() > most_links_shown) {
            text += fmt::format("  ... and so on through {} more ranks ...\n", cycle.size() - 1 - link);
            link = cycle.size() - 1;
        }
        text += fmt::format("  rank {} waits in {} for rank {}\n", cycle[link]->rank, printable(cycle[link]->call),
                            cycle[(link + 1) % cycle.size()]->rank);
    }
    return text + '\n';
}

// With an `origin`, as a distance from that rank of the job.
std::string peer_text(const Item& item, int origin) {
    if (item.peer == any_source) return "any rank";
    if (item.job_rank == no_rank) return fmt::format("rank {} (of another job)", item.peer);
    if (origin != no_rank) return item.job_rank == origin ? "itself" : fmt::format("rank{:+}", item.job_rank - origin);
    if (item.job_rank == item.peer) return fmt::format("rank {}", item.peer);
    return fmt::format("rank {} ({} in the job)", item.peer, item.job_rank);
}

std::string envelope_text(const Item& item, int origin) {
    const std::string tag = item.tag == any_tag ? "any tag" : fmt::format("tag {}", item.tag);
    return printable(fmt::format("{}, {}, on {}", peer_text(item, origin), tag, item.context));
}

std::string item_text(const Item& item, int origin) {
    const std::string envelope = envelope_text(item, origin);
    switch (item.kind) {
        case Item::Kind::receive: return "receiving from " + envelope;
        case Item::Kind::send: return fmt::format("sending {} bytes to {}", item.bytes, envelope);
        case Item::Kind::held_send: return fmt::format("sending {} bytes to {}, unbuffered", item.bytes, envelope);
        case Item::Kind::unreceived: return fmt::format("has not received {} bytes from {}", item.bytes, envelope);
        default: break;
    }
    const std::string target = item.peer == any_source ? "all ranks" : peer_text(item, origin);
    const std::string window = printable(item.context);
    if (item.kind == Item::Kind::answer) return fmt::format("waiting for {} in {}", target, window);
    const bool whole = item.lock.end == std::numeric_limits<Aint>::max();
    return fmt::format("{} {} lock on {}{} in {}", item.kind == Item::Kind::held_lock ? "holding" : "waiting for",
                       item.lock.exclusive ? "an exclusive" : "a shared",
                       whole ? "" : fmt::format("bytes {}-{} of ", item.lock.begin, item.lock.end - 1), target, window);
}

std::string state_text(const RankState& state, const StackNames& places, int origin) {
    if (state.call.empty()) return printable(state.activity) + '\n';
    std::string text = printable(fmt::format("{}{}{}{}, called from ", state.polls() ? state.activity + " with " : "",
                                             state.call, state.context.empty() ? "" : " on ", state.context));
    text += places.describe(state.stack, "\n          called from ", most_callers_shown);
    for (const Item& item : state.items) text += "\n      " + item_text(item, origin);
    if (state.items_left_out > 0) text += fmt::format("\n      and {} more", state.items_left_out);
    return text + '\n';
}

using RanksAndText = std::pair<std::vector<int>, std::string>;

// Ranks do alike if they name the same peers, or else peers at the same distances.
std::vector<RanksAndText> fold(const RankStates& states) {
    StackNames places;
    for (const RankState& state : states) places.add(state.stack);
    places.look_up();

    std::map<std::string, Chain> by_peers, by_distances;
    for (const RankState& state : states) by_peers[state_text(state, places, no_rank)].push_back(&state);
    std::vector<RanksAndText> groups;
    const auto add = [&](const Chain& alike, std::string text) {
        std::vector<int>& ranks = groups.emplace_back(std::vector<int>(), std::move(text)).first;
        for (const RankState* state : alike) ranks.push_back(state->rank);
        std::sort(ranks.begin(), ranks.end());
        ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
    };
    for (const auto& [text, alike] : by_peers)
        alike.size() > 1 ? add(alike, text)
                         : by_distances[state_text(*alike[0], places, alike[0]->rank)].push_back(alike[0]);
    for (const auto& [text, alike] : by_distances)
        add(alike, alike.size() > 1 ? text : state_text(*alike[0], places, no_rank));
    std::sort(groups.begin(), groups.end());
    return groups;
}

}  // namespace

std::string describe_states(RankStates states) {
    std::stable_sort(states.begin(), states.end(), [](auto& left, auto& right) { return left.rank < right.rank; });
    find_lock_holders(states);
    const Chain cycle = find_cycle(states);
    std::string text = cycle.empty() ? "" : describe_cycle(without_relays(cycle));
    std::size_t shown = 0, left_out = 0;
    for (const auto& [ranks, doing] : fold(states)) {
        if (++shown <= most_groups_shown)
            text += fmt::format("  {}: {}", describe_ranks(ranks), doing);
        else
            left_out += ranks.size();
    }
    return left_out == 0 ? text : fmt::format("{}  and {} more ranks\n", text, left_out);
}

std::string describe_job(const JobState& job) {
    const std::string text = describe_states(job.states);
    return job.ranks_seen >= job.size ? text
                                      : fmt::format("{}  no word of {} more ranks\n", text, job.size - job.ranks_seen);
}

std::string describe_processes(const JobState& job) {
    std::vector<RankProcess> processes = job.processes;
    std::ranges::sort(processes, {}, &RankProcess::rank);
    std::map<std::string, RanksAndText> by_host;
    for (const RankProcess& process : processes) {
        by_host[process.host].first.push_back(process.rank);
        by_host[process.host].second += fmt::format(" {}", process.id);
    }
    std::string text;
    for (const auto& [host, here] : by_host)
        text += fmt::format("  on {}, {}: process{}{}\n", printable(host), describe_ranks(here.first),
                            here.first.size() == 1 ? "" : "es", here.second);
    return text;
}

std::string describe_item(const Item& item) { return item_text(item, no_rank); }

std::string describe_envelope(const Item& item) { return envelope_text(item, no_rank); }

std::string describe_ranks(std::span<const int> ranks) {
    std::string text = ranks.size() == 1 ? "rank " : "ranks ";
    for (std::size_t first = 0, ranges = 0; first < ranks.size(); ++ranges) {
        if (ranges == most_ranges_shown) return fmt::format("{} and {} more", text, ranks.size() - first);
        std::size_t last = std::min(first + 1, ranks.size() - 1);
        const int step = ranks[last] - ranks[first];
        while (last + 1 < ranks.size() && ranks[last + 1] - ranks[last] == step) ++last;
        if (step > 1 && last - first < 3) last = first;
        text += fmt::format("{}{}", first == 0 ? "" : ", ", ranks[first]);
        if (last > first) text += fmt::format("-{}", ranks[last]);
        if (last > first && step > 1) text += fmt::format(" by {}", step);
        first = last + 1;
    }
    return text;
}

std::string printable(std::string_view text) {
    std::string shown(text);
    std::replace_if(
        shown.begin(), shown.end(), [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, '?');
    return shown;
}

}  // namespace tern::survey
