// Which machine each rank of a job is on.
//
// A placement is a pattern of blocks that repeats until all ranks are placed, as in PMI's "process mapping".
// Regular layouts, by block or round-robin, thus take the same memory at any size.
// Machines are numbered from 0 with no gaps. Each question takes time logarithmic in the number of blocks.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tern::launch {

class Placement {
public:
    struct Seat {
        int machine;
        int index;  // among the machine's ranks, in rising order
    };

    // All ranks on one machine.
    explicit Placement(int ranks) : Placement(ranks, {{0, 1, ranks}}) {}

    // Each rank on a machine of its own.
    static Placement apart(int ranks) { return {ranks, {{0, ranks, 1}}}; }

    // From each rank's machine.
    static Placement of(std::span<const int> machines);

    // From "(vector,(first machine,machines,ranks each),...)". Gives nothing if that is malformed.
    static std::optional<Placement> parse(std::string_view mapping, int ranks);
    std::string to_string() const;

    int rank_count() const { return ranks_; }
    int machine_count() const { return machines_; }
    int machine_of(int rank) const;
    int ranks_on(int machine) const { return band_of(machine).ranks_each; }
    Seat seat_of(int rank) const;
    int rank_at(Seat seat) const;

    // Of one machine.
    int fewest_ranks() const { return fewest_ranks_; }
    int most_ranks() const { return most_ranks_; }

    // Positions number the seats, machine after machine. `machine` may be the count of machines.
    int first_position(int machine) const;
    Seat seat_at(int position) const;
    // Every rank equals its position.
    bool is_consecutive() const { return consecutive_; }

private:
    struct Block {
        int first_machine;
        int machines;
        int ranks_each;
        int first_rank = 0;

        int ranks() const { return machines * ranks_each; }
    };

    // Machines that the same blocks cover, and that have equally many ranks.
    struct Band {
        struct Cover {
            int block;
            int first_index;
        };

        int first_machine;
        int first_position = 0;
        int ranks_each = 0;
        int ranks_each_period = 0;
        std::vector<Cover> covers;
    };

    Placement(int ranks, std::vector<Block> pattern);

    void cut_into_bands();
    const Block& block_at(int offset) const;
    const Band& band_of(int machine) const;

    std::vector<Block> pattern_;
    std::vector<Band> bands_;  // and one that marks their end
    int ranks_;
    int period_ = 0;  // the ranks in one pass over the pattern
    int machines_ = 0;
    int fewest_ranks_ = 0;
    int most_ranks_ = 0;
    bool consecutive_ = true;
};

}  // namespace tern::launch
