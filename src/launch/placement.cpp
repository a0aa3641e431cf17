#include "launch/placement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <limits>

namespace tern::launch {
namespace {

// The length of the shortest prefix whose repetition gives the sequence, by Knuth, Morris and Pratt's borders.
std::size_t shortest_period(std::span<const int> sequence) {
    std::vector<int> border(sequence.size());
    for (std::size_t end = 1; end < sequence.size(); ++end) {
        int length = border[end - 1];
        while (length > 0 && sequence[end] != sequence[length]) length = border[length - 1];
        border[end] = length + (sequence[end] == sequence[length] ? 1 : 0);
    }
    return sequence.size() - border.back();
}

}  // namespace

Placement::Placement(int ranks, std::vector<Block> pattern) : pattern_(std::move(pattern)), ranks_(ranks) {
    for (const Block& block : pattern_) {
        period_ += block.ranks();
        machines_ = std::max(machines_, block.first_machine + block.machines);
    }
}

Placement Placement::of(std::span<const int> machines) {
    const std::span<const int> period = machines.first(shortest_period(machines));
    std::vector<Block> pattern;
    for (auto run = period.begin(); run != period.end();) {
        const int machine = *run;
        const auto end = std::find_if(run, period.end(), [&](int other) { return other != machine; });
        const int ranks = static_cast<int>(end - run);
        Block* last = pattern.empty() ? nullptr : &pattern.back();
        if (last && last->ranks_each == ranks && last->first_machine + last->machines == machine)
            ++last->machines;
        else
            pattern.push_back({machine, 1, ranks});
        run = end;
    }
    return {static_cast<int>(machines.size()), std::move(pattern)};
}

std::optional<Placement> Placement::parse(std::string_view mapping, int ranks) {
    constexpr std::string_view opening = "(vector";
    constexpr std::size_t longest_block = 34;
    if (ranks < 1 || !mapping.starts_with(opening)) return {};
    mapping.remove_prefix(opening.size());

    std::vector<Block> pattern;
    for (long period = 0; mapping != ")";) {
        const std::string text(mapping.substr(0, longest_block));
        Block block{};
        int length = 0;
        std::sscanf(text.c_str(), ",(%9d,%9d,%9d)%n", &block.first_machine, &block.machines, &block.ranks_each,
                    &length);
        period += long{block.machines} * block.ranks_each;
        if (length == 0 || block.first_machine < 0 || block.machines < 1 || block.ranks_each < 1) return {};
        if (period > std::numeric_limits<int>::max()) return {};
        pattern.push_back(block);
        mapping.remove_prefix(length);
    }
    if (pattern.empty()) return {};
    return Placement(ranks, std::move(pattern));
}

std::string Placement::to_string() const {
    std::string text = "(vector";
    for (const Block& block : pattern_)
        text += fmt::format(",({},{},{})", block.first_machine, block.machines, block.ranks_each);
    return text + ')';
}

int Placement::machine_of(int rank) const {
    int offset = rank % period_;
    auto block = pattern_.begin();
    for (; offset >= block->ranks(); ++block) offset -= block->ranks();
    return block->first_machine + offset / block->ranks_each;
}

Placement::Seat Placement::seat_of(int rank) const {
    const int machine = machine_of(rank);
    return {machine, ranks_before(rank, machine)};
}

int Placement::rank_at(Seat seat) const {
    const int each_period = ranks_in_pattern_before(period_, seat.machine);
    int rank = seat.index / each_period * period_;
    int index = seat.index % each_period;
    for (auto block = pattern_.begin();; rank += block->ranks(), ++block) {
        if (!block->covers(seat.machine)) continue;
        if (index < block->ranks_each) return rank + (seat.machine - block->first_machine) * block->ranks_each + index;
        index -= block->ranks_each;
    }
}

int Placement::ranks_before(int rank, int machine) const {
    return rank / period_ * ranks_in_pattern_before(period_, machine) +
           ranks_in_pattern_before(rank % period_, machine);
}

int Placement::ranks_in_pattern_before(int offset, int machine) const {
    int count = 0;
    for (auto block = pattern_.begin(); offset > 0; offset -= block->ranks(), ++block) {
        if (block->covers(machine))
            count += std::clamp(offset - (machine - block->first_machine) * block->ranks_each, 0, block->ranks_each);
    }
    return count;
}

}  // namespace tern::launch
