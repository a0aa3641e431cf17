// Random views and random buffers against a model of the file's bytes.
#include "files.hpp"

namespace {

using Offsets = std::vector<MPI_Aint>;

test::ModelledType draw_with_data(unsigned seed) {
    for (test::RandomTypes types(seed, test::RandomTypes::Shape::ascending);;) {
        test::ModelledType drawn = types.draw(1 + seed % 3);
        if (drawn.map.size() > 0 && drawn.map.size() < 600 && drawn.map.true_bounds().lower >= 0) return drawn;
    }
}

// One rank's access: any rank can work out any other's.
struct Plan {
    // The ranks' filetypes lie side by side in a common tile, so their views interleave but never meet.
    Plan(unsigned seed, int rank) : pattern(draw_with_data(seed)), item(draw_with_data(seed + 50 + rank)) {
        test::Random common(seed), own(seed * 100 + rank);
        const MPI_Aint width = pattern.map.true_bounds().upper + common.between(0, 1) * 3;
        tile = width * test::size + (common.one_in(5) ? 3000 : 0);
        displacement = common.between(0, 20) + rank * width;
        start = own.between(0, 2 * pattern.map.size());
        count = own.one_in(6) ? 0 : own.between(1, 1 + 4 * pattern.map.size() / item.map.size());

        const Offsets in_tile = pattern.map.byte_offsets();
        for (int i = start; i < start + count * item.map.size(); ++i) {
            in_file.push_back(displacement + i / in_tile.size() * tile + in_tile[i % in_tile.size()]);
        }
        items = item.map.times(count);
    }

    void set_view(MPI_File file) const {
        const Type filetype(MPI_Type_create_resized, pattern.type, 0, tile);
        MPI_File_set_view(file, displacement, MPI_BYTE, filetype, "native", MPI_INFO_NULL);
    }

    test::ModelledType pattern, item;
    test::TypeMap items;
    MPI_Aint tile, displacement;
    int start, count;
    Offsets in_file;
};

class RandomViews : public FileTest {
protected:
    static constexpr unsigned rounds = 24;

    void open_for(unsigned seed) {
        open(MPI_MODE_RDWR, Hints({{"cb_buffer_size", std::to_string(64 + seed * 37)},
                                   {"cb_nodes", std::to_string(1 + seed % 5)},
                                   {"romio_cb_read", seed % 4 == 1 ? "enable" : "automatic"},
                                   {"romio_cb_write", seed % 4 == 1 ? "enable" : "automatic"}}));
    }

    static bool alone(unsigned seed) { return seed % 4 == 0; }
};

TEST_F(RandomViews, WritesChangeExactlyTheViews) {
    for (unsigned round = 0; round < rounds; ++round) {
        const unsigned seed = round + rounds * test::size;
        SCOPED_TRACE("seed " + std::to_string(seed));
        Bytes expected(1000, '.');
        store(expected);
        for (int rank = 0; rank < test::size; ++rank) {
            const Plan plan(seed, rank);
            const Bytes data = test::Memory(plan.items, rank).gather(plan.items.byte_offsets());
            if (!data.empty()) expected.resize(std::max<std::size_t>(expected.size(), plan.in_file.back() + 1));
            for (std::size_t i = 0; i < data.size(); ++i) expected[plan.in_file[i]] = data[i];
        }

        const Plan plan(seed, test::rank);
        test::Memory memory(plan.items, test::rank);
        open_for(round);
        plan.set_view(file);
        MPI_Status status;
        (alone(seed) ? MPI_File_write_at : MPI_File_write_at_all)(file, plan.start, memory.address(), plan.count,
                                                                  plan.item.type, &status);
        EXPECT_EQ(count_of(status, plan.item.type), plan.count);
        EXPECT_TRUE(contents<char>() == expected);
    }
}

TEST_F(RandomViews, ReadsStopAtTheEndOfTheFile) {
    for (unsigned round = 0; round < rounds; ++round) {
        const unsigned seed = round + rounds * test::size;
        SCOPED_TRACE("seed " + std::to_string(seed));
        const Plan plan(seed, test::rank);
        const Bytes stored = test::sequence<char>(test::Random(seed).between(0, 8 * plan.tile));
        store(stored);

        Bytes data;
        for (const MPI_Aint offset : plan.in_file) {
            if (offset < std::ssize(stored)) data.push_back(stored[offset]);
        }
        test::Memory memory(plan.items, seed), expected = memory;
        expected.scatter(plan.items.byte_offsets(), data);

        open_for(round);
        plan.set_view(file);
        MPI_Status status;
        (alone(seed) ? MPI_File_read_at : MPI_File_read_at_all)(file, plan.start, memory.address(), plan.count,
                                                                plan.item.type, &status);
        EXPECT_EQ(count_of(status, MPI_BYTE), std::ssize(data));
        EXPECT_TRUE(memory == expected);

        if (plan.in_file.empty()) continue;
        MPI_Offset offset = -1;
        MPI_File_get_byte_offset(file, plan.start, &offset);
        EXPECT_EQ(offset, plan.in_file[0]);
    }
}

// The standard allows this for reading only.
TEST_F(RandomViews, ReadsMayOverlap) {
    const Bytes stored = test::sequence<char>(20000);
    store(stored);
    open(MPI_MODE_RDONLY);
    for (unsigned seed = 0; seed < rounds; ++seed) {
        auto [pattern, map] = draw_with_data(seed * test::size + test::rank);
        map.markers = {0, 7};
        const Type tile(MPI_Type_create_resized, pattern, 0, 7);
        MPI_File_set_view(file, 0, MPI_BYTE, Type(MPI_Type_contiguous, 1 + seed % 2, tile), "native", MPI_INFO_NULL);
        Bytes expected;
        for (const MPI_Aint offset : map.times(3).byte_offsets()) {
            if (offset >= std::ssize(stored)) break;
            expected.push_back(stored[offset]);
        }
        Bytes data(3 * map.size());
        MPI_Status status;
        MPI_File_read_all(file, data.data(), 3 * map.size(), MPI_BYTE, &status);
        data.resize(count_of(status, MPI_BYTE));
        EXPECT_TRUE(data == expected) << "seed " << seed;
    }
}

}  // namespace
