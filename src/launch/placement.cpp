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

// The last of the sorted entries whose key is at most `value`.
template <class Entry>
const Entry& last_up_to(const std::vector<Entry>& entries, int value, int Entry::*key) {
    return *std::prev(std::ranges::upper_bound(entries, value, {}, key));
}

}  // namespace

Placement::Placement(int ranks, std::vector<Block> pattern) : pattern_(std::move(pattern)), ranks_(ranks) {
    for (Block& block : pattern_) {
        block.first_rank = period_;
        period_ += block.ranks();
        machines_ = std::max(machines_, block.first_machine + block.machines);
    }
    cut_into_bands();
    fewest_ranks_ = ranks_;
    for (const Band& band : std::span(bands_).first(bands_.size() - 1)) {
        fewest_ranks_ = std::min(fewest_ranks_, band.ranks_each);
        most_ranks_ = std::max(most_ranks_, band.ranks_each);
        if (band.ranks_each == 0) continue;
        consecutive_ &= rank_at({band.first_machine, 0}) == band.first_position &&
                        rank_at({band.first_machine, band.ranks_each - 1}) == band.first_position + band.ranks_each - 1;
    }
}

void Placement::cut_into_bands() {
    // The last pass over the pattern may stop short, at one machine.
    const int last_pass = ranks_ % period_, last_machine = machine_of(last_pass);
    std::vector<int> edges{0, last_machine, last_machine + 1};
    for (const Block& block : pattern_)
        edges.insert(edges.end(), {block.first_machine, block.first_machine + block.machines});
    std::ranges::sort(edges);
    edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
    for (const int edge : edges) bands_.push_back({edge});

    for (int index = 0; index < std::ssize(pattern_); ++index) {
        const Block& block = pattern_[index];
        auto band = std::ranges::lower_bound(bands_, block.first_machine, {}, &Band::first_machine);
        for (; band->first_machine < block.first_machine + block.machines; ++band) {
            const int first_rank = block.first_rank + (band->first_machine - block.first_machine) * block.ranks_each;
            band->covers.push_back({index, band->ranks_each_period});
            band->ranks_each_period += block.ranks_each;
            band->ranks_each +=
                ranks_ / period_ * block.ranks_each + std::clamp(last_pass - first_rank, 0, block.ranks_each);
        }
    }
    for (auto band = bands_.begin(), next = band + 1; next != bands_.end(); band = next++)
        next->first_position = band->first_position + (next->first_machine - band->first_machine) * band->ranks_each;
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

const Placement::Block& Placement::block_at(int offset) const {
    return last_up_to(pattern_, offset, &Block::first_rank);
}

const Placement::Band& Placement::band_of(int machine) const {
    return last_up_to(bands_, machine, &Band::first_machine);
}

int Placement::machine_of(int rank) const {
    const Block& block = block_at(rank % period_);
    return block.first_machine + (rank % period_ - block.first_rank) / block.ranks_each;
}

Placement::Seat Placement::seat_of(int rank) const {
    const Block& block = block_at(rank % period_);
    const int offset = rank % period_ - block.first_rank, machine = block.first_machine + offset / block.ranks_each;
    const Band& band = band_of(machine);
    const Band::Cover& cover = last_up_to(band.covers, static_cast<int>(&block - pattern_.data()), &Band::Cover::block);
    return {machine, rank / period_ * band.ranks_each_period + cover.first_index + offset % block.ranks_each};
}

int Placement::rank_at(Seat seat) const {
    const Band& band = band_of(seat.machine);
    const int index = seat.index % band.ranks_each_period;
    const Band::Cover& cover = last_up_to(band.covers, index, &Band::Cover::first_index);
    const Block& block = pattern_[cover.block];
    return seat.index / band.ranks_each_period * period_ + block.first_rank +
           (seat.machine - block.first_machine) * block.ranks_each + index - cover.first_index;
}

int Placement::first_position(int machine) const {
    const Band& band = band_of(machine);
    return band.first_position + (machine - band.first_machine) * band.ranks_each;
}

Placement::Seat Placement::seat_at(int position) const {
    const Band& band = last_up_to(bands_, position, &Band::first_position);
    const int offset = position - band.first_position;
    return {band.first_machine + offset / band.ranks_each, offset % band.ranks_each};
}

}  // namespace tern::launch
