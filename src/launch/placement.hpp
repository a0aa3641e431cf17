// Which machine each rank of a job is on.
//
// A placement is a pattern of blocks that repeats until all ranks are placed, as in PMI's "process mapping".
// Regular layouts, by block or round-robin, thus take the same memory at any size.
// Machines are numbered from 0 with no gaps.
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
    int ranks_on(int machine) const { return ranks_before(ranks_, machine); }
    Seat seat_of(int rank) const;
    int rank_at(Seat seat) const;

private:
    struct Block {
        int first_machine;
        int machines;
        int ranks_each;

        int ranks() const { return machines * ranks_each; }
        bool covers(int machine) const { return machine >= first_machine && machine - first_machine < machines; }
    };

    Placement(int ranks, std::vector<Block> pattern);

    // How many of the ranks below `rank` are on `machine`.
    int ranks_before(int rank, int machine) const;
    int ranks_in_pattern_before(int offset, int machine) const;

    std::vector<Block> pattern_;
    int ranks_;
    int period_ = 0;  // the ranks in one pass over the pattern
    int machines_ = 0;
};

}  // namespace tern::launch
