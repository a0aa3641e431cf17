// Random collective accesses, orders of ranks, hints and stripings, against a model of the file.
#include "cluster.hpp"

namespace {

using RandomAccesses = ClusterTest;

constexpr int untouched = -1;

// One rank's ints in the file. A tile of runs, each of which is some rank's or a hole, is repeated.
struct Portion {
    Portion(unsigned seed, int rank, int total_ints) {
        test::Random common(seed), own(seed * 100 + rank);
        const int tiles = common.one_in(2) ? 1 : common.between(2, 50);
        const int longest_run = std::max(1, total_ints / tiles / common.between(3, 300));
        while (tile < total_ints / tiles) {
            const int length = common.between(1, longest_run);
            if (common.between(-1, test::size - 1) == rank) starts.push_back(tile), lengths.push_back(length);
            tile += length;
        }
        for (int repetition = 0; repetition < tiles; ++repetition) {
            for (std::size_t run = 0; run < starts.size(); ++run)
                for (int i = 0; i < lengths[run]; ++i) places.push_back(repetition * tile + starts[run] + i);
        }
        places.resize(own.one_in(6) ? 0 : places.size() - own.between(0, places.size() / 3));
        skipped = own.between(0, places.size() / 3);
        places.erase(places.begin(), places.begin() + skipped);
    }

    void set_view(MPI_File file) const {
        const Type runs(MPI_Type_indexed, starts.size(), lengths.data(), starts.data(), MPI_INT);
        MPI_File_set_view(file, 0, MPI_INT, Type(MPI_Type_create_resized, runs, 0, 4 * tile), "native", MPI_INFO_NULL);
    }

    int tile = 0, skipped = 0;
    Ints starts, lengths, places;
};

TEST_F(RandomAccesses, MoveExactlyTheViews) {
    constexpr unsigned rounds = 40;
    for (unsigned seed = rounds * test::size; seed < rounds * (test::size + 1); ++seed) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        test::Random common(seed + 5000), own(seed * 100 + test::rank + 50);
        remove_file();
        system->is_lustre = common.one_in(2);
        const int unit = common.between(1, 2) << 16, factor = common.between(1, FileSystem::targets);
        const int total_ints = system->is_lustre ? common.between(20000, 200000) : common.between(100, 5000);
        system->default_layout = FileSystem::plain(unit, factor);
        Ints expected(common.between(0, total_ints), untouched);
        store(expected);

        // The ranks' hints differ.
        const int aggregators = own.between(1, test::size + 1);
        const int buffer = system->is_lustre ? own.between(10000, 200000) : own.between(64, 3000);
        MPI_Comm comm = shuffled_world(common);
        open_on(comm, Hints({{"cb_nodes", std::to_string(aggregators)},
                             {"cb_buffer_size", std::to_string(buffer)},
                             {"romio_cb_read", "enable"},
                             {"romio_cb_write", "enable"}}));
        const int most_at_target = std::max(from_all(aggregators, comm)[0] / factor, 1);
        MPI_Comm_free(&comm);

        const Portion portion(seed, test::rank, total_ints);
        portion.set_view(file);
        const int count = portion.places.size(), step = own.between(1, 2);
        const Type item(MPI_Type_create_resized, MPI_INT, 0, 4 * step);
        Ints memory(count * step + 1, untouched), stored = memory;
        const auto finish = [&, blocks = common.one_in(2)](auto blocking, auto nonblocking) {
            MPI_Status status;
            MPI_Request request;
            if (blocks) {
                blocking(file, portion.skipped, memory.data(), count, item, &status);
            } else {
                nonblocking(file, portion.skipped, memory.data(), count, item, &request);
                MPI_Wait(&request, &status);
            }
            return count_of(status, MPI_INT);
        };

        // The file is short, so this read meets its end.
        const int present = std::ranges::lower_bound(portion.places, std::ssize(expected)) - portion.places.begin();
        std::ranges::fill(memory, 0);
        EXPECT_EQ(finish(MPI_File_read_at_all, MPI_File_iread_at_all), present);
        EXPECT_EQ(std::ranges::count(memory, untouched), present);

        for (int i = 0; i < count; ++i) stored[i * step] = portion.places[i] + 1;
        memory = stored;
        EXPECT_EQ(finish(MPI_File_write_at_all, MPI_File_iwrite_at_all), count);
        for (int rank = 0; rank < test::size; ++rank) {
            for (const int place : Portion(seed, rank, total_ints).places) {
                if (place >= std::ssize(expected)) expected.resize(place + 1);
                expected[place] = place + 1;
            }
        }
        EXPECT_TRUE(contents() == expected);

        std::ranges::fill(memory, untouched);
        EXPECT_EQ(finish(MPI_File_read_at_all, MPI_File_iread_at_all), count);
        EXPECT_TRUE(memory == stored);
        if (system->is_lustre) {
            EXPECT_LE(std::ranges::max(ranks_at_targets(unit, factor)), most_at_target);
        }
    }
}

}  // namespace
