// What the tests share that watch which ranks access a file.
#pragma once

#include <algorithm>
#include <optional>

#include "file_system.hpp"
#include "io/files.hpp"

inline Ints from_all(int value, MPI_Comm comm = MPI_COMM_WORLD) {
    int size = 0;
    MPI_Comm_size(comm, &size);
    Ints values(size);
    MPI_Allgather(&value, 1, MPI_INT, values.data(), 1, MPI_INT, comm);
    return values;
}

// Collective. The world's ranks in a random order.
inline MPI_Comm shuffled_world(test::Random& random) {
    Ints keys = test::sequence(test::size);
    std::shuffle(keys.begin(), keys.end(), random.engine());
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, 0, keys[test::rank], &comm);
    return comm;
}

class ClusterTest : public FileTest {
protected:
    static constexpr int create = MPI_MODE_RDWR | MPI_MODE_CREATE;

    void SetUp() override { FileTest::SetUp(), system.emplace(path); }

    // Collective.
    void remove_file() {
        close();
        if (test::rank == 0) unlink(path.c_str());
        system->layout.clear();
        system->accesses.clear();
        MPI_Barrier(MPI_COMM_WORLD);
    }

    void open_on(MPI_Comm comm, MPI_Info info) {
        ASSERT_EQ(MPI_File_open(comm, path.c_str(), create, info, &file), MPI_SUCCESS);
        MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    }

    // Collective. Writes and checks at least `bytes`, of which the ranks have an int each in turn.
    void write_interleaved(int bytes) {
        Ints data(bytes / sizeof(int) / test::size + 1);
        for (int i = 0; i < std::ssize(data); ++i) data[i] = i * test::size + test::rank;
        interleave(MPI_INT);
        MPI_File_write_all(file, data.data(), data.size(), MPI_INT, MPI_STATUS_IGNORE);
        EXPECT_TRUE(contents() == test::sequence(data.size() * test::size));
    }

    // Collective. How many ranks have accessed each target. No access may cross from one stripe into another.
    Ints ranks_at_targets(long unit, int factor) const {
        Ints ranks(factor);
        for (const auto [begin, end] : system->accesses) {
            EXPECT_EQ(begin / unit, (end - 1) / unit);
            ranks[begin / unit % factor] = 1;
        }
        MPI_Allreduce(MPI_IN_PLACE, ranks.data(), factor, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        return ranks;
    }

    std::optional<FileSystem> system;
};
