#include "io/files.hpp"

#include "gpu/device.hpp"

using namespace test;

using Files = FileTest;

TEST_F(Files, TakeEachKindOfMemoryInEachForm) {
    constexpr int count = 30'000;
    const Type every_other(MPI_Type_vector, count, 1, 2, MPI_INT);
    open();
    for (int turn = 0; turn < 12; turn++) {
        const Array out(all_memories[(turn + rank) % 6], sequence(2 * count, turn));
        const Array in(all_memories[(turn + 2 * rank + 1) % 6], 2 * count, -1);
        const bool converts = turn % 3 == 0;
        MPI_Request request = MPI_REQUEST_NULL;
        interleave(MPI_INT, converts ? "external32" : "native");
        if (turn % 4 == 0) MPI_File_write(file, out.data(), 1, every_other, MPI_STATUS_IGNORE);
        if (turn % 4 == 1) MPI_File_write_all(file, out.data(), 1, every_other, MPI_STATUS_IGNORE);
        if (turn % 4 == 2) MPI_File_iwrite(file, out.data(), 1, every_other, &request);
        if (turn % 4 == 3) MPI_File_iwrite_all(file, out.data(), 1, every_other, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        const int last = turn + 2 * (count - 1);
        EXPECT_EQ(contents().at(count * size - 1), converts ? static_cast<int>(__builtin_bswap32(last)) : last);

        if (turn % 4 == 3) MPI_File_read_at(file, 0, in.data(), 1, every_other, MPI_STATUS_IGNORE);
        if (turn % 4 == 2) MPI_File_read_at_all(file, 0, in.data(), 1, every_other, MPI_STATUS_IGNORE);
        if (turn % 4 == 1) MPI_File_iread_at(file, 0, in.data(), 1, every_other, &request);
        if (turn % 4 == 0) MPI_File_iread_at_all(file, 0, in.data(), 1, every_other, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        std::vector<int> expected = sequence(2 * count, turn);
        for (int i = 1; i < 2 * count; i += 2) expected[i] = -1;
        EXPECT_TRUE(in.read() == expected) << "turn " << turn;
    }
}

TEST_F(Files, ALongReadEndsWithTheFile) {
    constexpr int count = 2'200'000;  // more than one piece
    const std::vector<int> values = sequence(rank == 0 ? count : 0);
    const Array out(Memory::device, values), in(Memory::mapped, values.size() + 5, -1);
    open();
    MPI_File_write_at_all(file, 0, out.data(), static_cast<int>(out.size()), MPI_INT, MPI_STATUS_IGNORE);
    if (rank != 0) return;
    MPI_Status status;
    MPI_File_read_at(file, 0, in.data(), count + 5, MPI_INT, &status);
    EXPECT_EQ(count_of(status, MPI_INT), count);
    std::vector<int> expected = values;
    expected.resize(count + 5, -1);
    EXPECT_TRUE(in.read() == expected);
}
