// Where the aggregators are, and what is sent to them.
#include "cluster.hpp"
#include "support/outside.hpp"

namespace {

using Aggregators = ClusterTest;

// Collective. The lowest rank on this one's machine.
int own_machine() {
    if (std::getenv("TERN_TRANSPORT")) return test::rank;
    MPI_Comm machine;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    const int first = from_all(test::rank, machine)[0];
    MPI_Comm_free(&machine);
    return first;
}

TEST_F(Aggregators, AreSpreadOverTheMachinesWhateverTheOrderOfRanks) {
    constexpr int stripe = 256;
    const Ints machines = from_all(own_machine());
    test::Random random(test::size);
    for (int count = 1; count <= test::size; ++count) {
        for (const bool shuffled : {false, true}) {
            SCOPED_TRACE(std::to_string(count) + (shuffled ? " aggregators, shuffled" : " aggregators"));
            remove_file();
            MPI_Comm comm = shuffled_world(random);
            open_on(shuffled ? comm : MPI_COMM_WORLD,
                    Hints({{"cb_nodes", std::to_string(count)}, {"cb_buffer_size", std::to_string(stripe)}}));
            MPI_Comm_free(&comm);
            write_interleaved(count * stripe);

            const auto in_first_row = [&](FileSystem::Range range) { return range.begin < count * stripe; };
            const Ints stripes =
                from_all(std::count_if(system->accesses.begin(), system->accesses.end(), in_first_row));
            EXPECT_EQ(std::accumulate(stripes.begin(), stripes.end(), 0), count);
            std::map<int, Ints> by_machine;
            for (int rank = 0; rank < test::size; ++rank) by_machine[machines[rank]].push_back(stripes[rank]);
            const int fewest = count / std::ssize(by_machine);
            for (const auto& [machine, of_ranks] : by_machine) {
                const int total = std::accumulate(of_ranks.begin(), of_ranks.end(), 0);
                EXPECT_TRUE(total == fewest || total == fewest + 1) << total << " on the machine of rank " << machine;
                EXPECT_LE(std::ranges::max(of_ranks) - std::ranges::min(of_ranks), 1);
            }
        }
    }
}

TEST_F(Aggregators, AreByDefaultCountedByTheMachinesOfTheFile) {
    MPI_Comm machine;
    MPI_Comm_split(MPI_COMM_WORLD, own_machine(), 0, &machine);
    open_on(machine, MPI_INFO_NULL);
    EXPECT_EQ(hint_of(file, "cb_nodes"), std::to_string(std::min<int>(from_all(0, machine).size(), 4)));
    MPI_Comm_free(&machine);
}

// Each rank has one piece in every row, and all its pieces lie in one column. The last rank has none.
TEST_F(Aggregators, NeedNoMessageInARoundButTheData) {
    constexpr int stripe = 1024, columns = 2;
    open(create, Hints({{"cb_nodes", std::to_string(columns)}, {"cb_buffer_size", std::to_string(stripe)}}));
    MPI_File_set_view(file, test::rank % columns * stripe + 4 * test::rank, MPI_INT,
                      Type(MPI_Type_create_resized, MPI_INT, 0, columns * stripe), "native", MPI_INFO_NULL);
    const bool has_data = test::rank < test::size - 1;
    const test::Variable messages("internal_messages_sent");
    const auto messages_for = [&](int rounds, bool writes) {
        const Ints expected = test::sequence(has_data ? rounds : 0, test::rank);
        Ints data = writes ? expected : Ints(expected.size());
        const long long before = messages.value();
        writes ? MPI_File_write_at_all(file, 0, data.data(), data.size(), MPI_INT, MPI_STATUS_IGNORE)
               : MPI_File_read_at_all(file, 0, data.data(), data.size(), MPI_INT, MPI_STATUS_IGNORE);
        EXPECT_EQ(data, expected);
        return static_cast<int>(messages.value() - before);
    };
    messages_for(10, true);  // what is set up at the first call does not count

    const int for_few_writes = messages_for(10, true);
    EXPECT_EQ(messages_for(110, true) - for_few_writes, has_data ? 100 : 0);
    const int for_few_reads = messages_for(10, false);
    const Ints more = from_all(messages_for(110, false) - for_few_reads);
    EXPECT_EQ(std::accumulate(more.begin(), more.end(), 0), 100 * (test::size - 1));
    EXPECT_EQ(test::size - std::count(more.begin(), more.end(), 0), columns);
}

// A plan is a heading and a layout.
TEST_F(Aggregators, HearOnlyFromRanksWithDataForThem) {
    constexpr int stripe = 1024;
    open(create, Hints({{"cb_nodes", std::to_string(test::size)},
                        {"cb_buffer_size", std::to_string(stripe)},
                        {"romio_cb_write", "enable"}}));
    const test::Variable messages("internal_messages_sent");
    const Bytes data(test::size * stripe);
    const auto messages_for = [&](int stripes) {
        const long long before = messages.value();
        MPI_File_write_at_all(file, test::rank * data.size(), data.data(), stripes * stripe, MPI_BYTE,
                              MPI_STATUS_IGNORE);
        return messages.value() - before;
    };
    messages_for(1);
    const long long for_one = messages_for(1);
    for (int stripes = 2; stripes <= test::size; ++stripes)
        EXPECT_EQ(messages_for(stripes) - for_one, 3 * (stripes - 1));
}

// Each piece takes 8 bytes to describe.
TEST_F(Aggregators, GetOnlyTheirOwnPiecesOfAnIrregularView) {
    constexpr int pieces = 20000;
    open(create, Hints({{"cb_nodes", std::to_string(test::size)}, {"cb_buffer_size", "65536"}}));
    test::Random random(test::rank);
    Ints places(pieces);
    for (int i = 0; i < pieces; ++i) places[i] = (i * test::size + test::rank) * 4 + random.between(0, 3);
    MPI_File_set_view(file, 0, MPI_INT, Type(MPI_Type_create_indexed_block, pieces, 1, places.data(), MPI_INT),
                      "native", MPI_INFO_NULL);
    const test::Variable bytes("internal_bytes_sent", MPI_T_PVAR_CLASS_AGGREGATE);
    MPI_File_write_all(file, places.data(), pieces, MPI_INT, MPI_STATUS_IGNORE);
    EXPECT_GT(bytes.value(), pieces * sizeof(int));
    EXPECT_LT(bytes.value(), pieces * (sizeof(int) + 8) * 5 / 4);
    const Ints stored = contents();
    EXPECT_TRUE(std::ranges::all_of(places, [&](int place) { return stored[place] == place; }));
}

// Rank 0 is the aggregator, and the others' parts are short enough to leave unasked.
TEST_F(Aggregators, AreNotFloodedByRanksThatRunAhead) {
    open(create, Hints({{"cb_nodes", "1"}, {"cb_buffer_size", "256"}}));
    const test::Variable most("most_unexpected_messages", MPI_T_PVAR_CLASS_HIGHWATERMARK);
    write_interleaved(2000 * 256);
    EXPECT_LE(most.value(), 8 * test::size);
}

// The last row of stripes would end beyond 64 bits.
TEST_F(Aggregators, ReachTheHighestOffsets) {
    constexpr int each = 300;
    system->path = "/dev/null";
    ASSERT_EQ(MPI_File_open(MPI_COMM_WORLD, "/dev/null", MPI_MODE_WRONLY,
                            Hints({{"cb_nodes", "3"}, {"cb_buffer_size", "1000"}}), &file),
              MPI_SUCCESS);
    const int bytes = 4 * each * test::size;
    const MPI_Offset first = std::numeric_limits<MPI_Offset>::max() - bytes;
    MPI_File_set_view(file, first + 4 * test::rank, MPI_INT, Type(MPI_Type_vector, each, 1, test::size, MPI_INT),
                      "native", MPI_INFO_NULL);
    EXPECT_EQ(MPI_File_write_all(file, Ints(each).data(), each, MPI_INT, MPI_STATUS_IGNORE), MPI_SUCCESS);
    Ints writes(bytes);
    for (const auto [begin, end] : system->accesses)
        for (long offset = begin; offset < end; ++offset) ++writes.at(offset - first);
    MPI_Allreduce(MPI_IN_PLACE, writes.data(), bytes, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_TRUE(writes == Ints(bytes, 1));
}

}  // namespace
