// The striping of files, on a stand-in for Lustre.
#include "cluster.hpp"

namespace {

constexpr int unit = 1 << 16;

class Lustre : public ClusterTest {
protected:
    void SetUp() override {
        ClusterTest::SetUp();
        system->is_lustre = true;
    }

    std::string striping() const { return hint_of(file, "striping_factor") + " of " + hint_of(file, "striping_unit"); }
};

TEST_F(Lustre, ANewFileIsStripedAsFarAsTheHintsCanBeMet) {
    const char* const cases[][3] = {{"3", "131072", "3 of 131072"},   {"4", "none", "4 of 1048576"},
                                    {"0", "65536", "1 of 65536"},     {"-1", "65536", "6 of 65536"},
                                    {"65538", "65536", "6 of 65536"}, {"2", "1000", "2 of 1048576"},
                                    {"-2", "1000", "1 of 1048576"},   {"2", "4295032832", "2 of 1048576"}};
    for (const auto [factor, size, expected] : cases) {
        remove_file();
        open(create | MPI_MODE_EXCL, Hints({{"striping_factor", factor}, {"striping_unit", size}}));
        EXPECT_EQ(striping(), expected);
        write_interleaved(100);
    }
}

TEST_F(Lustre, AFileKeepsItsStriping) {
    open(create, Hints({{"striping_factor", test::rank == 0 ? "2" : "5"}, {"striping_unit", "1048576"}}));
    write_interleaved(100);
    const Ints before = contents();
    const Hints other({{"striping_factor", "3"}, {"striping_unit", "65536"}});
    for (const int mode : {create, +MPI_MODE_RDONLY}) {
        open(mode, other);
        MPI_File_set_info(file, other);
        EXPECT_EQ(striping(), "2 of 1048576");
        EXPECT_EQ(contents(), before);
    }
    EXPECT_EQ(system->attribute_calls > 0, test::rank == 0);
}

TEST_F(Lustre, ARefusedStripingLeavesTheDefault) {
    system->refuses_layouts = true;
    open(create | MPI_MODE_EXCL, Hints({{"striping_factor", "3"}, {"striping_unit", "65536"}}));
    EXPECT_EQ(striping(), "1 of 1048576");
    write_interleaved(100);
}

TEST_F(Lustre, TheLastPartOfACompositeLayoutCounts) {
    constexpr std::uint32_t extension = 0x40, parity = 0x80;
    const auto plain = [](int units, int factor) { return FileSystem::plain(units * unit, factor, factor == 5); };
    const auto composite = FileSystem::composite;
    FileSystem::Layout cut_short = composite({{0, plain(1, 1)}, {1 << 20, plain(2, 4)}});
    cut_short.resize(100);
    const std::pair<FileSystem::Layout, const char*> cases[] = {
        {plain(2, 5), "5 of 131072"},
        {composite({{0, plain(1, 0)}, {1 << 16, plain(1, 1)}, {1 << 20, plain(2, 5)}}), "5 of 131072"},
        {composite({{0, plain(1, 1)}, {1 << 20, plain(2, 0xffff)}}), " of 131072"},
        {composite({{0, plain(1, 3)}, {1 << 20, plain(4, 1), extension}}), "3 of 65536"},
        {composite({{0, plain(4, 2), parity}, {0, plain(1, 4)}, {0, plain(2, 1)}}), "4 of 65536"},
        {cut_short, " of "},
        {FileSystem::Layout(64, 'x'), " of "}};
    for (const auto& [layout, expected] : cases) {
        remove_file();
        system->default_layout = layout;
        open();
        EXPECT_EQ(striping(), expected);
        write_interleaved(3 * unit);
    }
}

TEST_F(Lustre, EachTargetHasOneAggregatorUnlessMoreAreAskedFor) {
    for (const int factor : {1, 2, 5}) {
        for (const int wished : {0, 2, 5}) {
            SCOPED_TRACE(std::to_string(factor) + " targets, cb_nodes " + std::to_string(wished));
            remove_file();
            system->default_layout = FileSystem::plain(unit, factor);
            const int buffer = wished == 2 ? 25000 : 100000;
            open(create, Hints({{"cb_nodes", std::to_string(wished)}, {"cb_buffer_size", std::to_string(buffer)}}));
            write_interleaved(11 * unit);
            const int each = std::max(std::min(wished, test::size) / factor, 1);
            // A machine with few ranks may use one twice for a target.
            for (const int ranks : ranks_at_targets(unit, factor)) EXPECT_TRUE(ranks <= each && 2 * ranks > each);
            for (const auto [begin, end] : system->accesses) EXPECT_LE(end - begin, buffer);
        }
    }
}

TEST_F(Lustre, OtherFileSystemsHaveNoStriping) {
    system->is_lustre = false;
    open(create, Hints({{"striping_factor", "3"}, {"striping_unit", "65536"}}));
    EXPECT_EQ(striping(), " of ");
    EXPECT_EQ(system->attribute_calls, 0);
    write_interleaved(100);
}

}  // namespace
