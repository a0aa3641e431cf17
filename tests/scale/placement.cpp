// A placement agrees with a plain list of each rank's machine.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "cluster.hpp"

using tern::launch::Placement;

TEST(Placement, AnswersAsAListOfMachinesDoes) {
    for (int seed = 0; seed < 300; ++seed) {
        std::mt19937 random(seed);
        const int machines = 1 + static_cast<int>(random() % 6);
        std::vector<int> machine_of;
        for (int block = 0, blocks = 1 + static_cast<int>(random() % 4); block < blocks; ++block) {
            const int first = block == 0 ? 0 : static_cast<int>(random() % machines),
                      each = 1 + static_cast<int>(random() % 3);
            const int end = block == 0 ? machines : first + 1 + static_cast<int>(random() % (machines - first));
            for (int machine = first; machine < end; ++machine) machine_of.insert(machine_of.end(), each, machine);
        }
        for (std::size_t i = 0, more = random() % 40; i < more; ++i) machine_of.push_back(machine_of[i]);

        const Placement placement = Placement::of(machine_of);
        int position = 0, fewest = placement.rank_count(), most = 0;
        for (int machine = 0; machine < machines; ++machine) {
            ASSERT_EQ(placement.first_position(machine), position) << seed;
            int index = 0;
            for (int rank = 0; rank < std::ssize(machine_of); ++rank) {
                if (machine_of[rank] != machine) continue;
                for (const Placement::Seat seat : {placement.seat_of(rank), placement.seat_at(position++)})
                    ASSERT_EQ(std::pair(seat.machine, seat.index), std::pair(machine, index)) << seed;
                ASSERT_EQ(placement.rank_at({machine, index++}), rank) << seed;
            }
            ASSERT_EQ(placement.ranks_on(machine), index) << seed;
            fewest = std::min(fewest, index), most = std::max(most, index);
        }
        ASSERT_EQ(placement.first_position(machines), position) << seed;
        ASSERT_EQ(std::pair(placement.fewest_ranks(), placement.most_ranks()), std::pair(fewest, most)) << seed;
        ASSERT_EQ(placement.is_consecutive(), std::ranges::is_sorted(machine_of)) << seed;
    }
}
