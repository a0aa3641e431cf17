// GPU memory as the buffer of file accesses.
#include <unistd.h>

#include "gpu/device.hpp"

using namespace test;

class Files : public testing::Test {
protected:
    void SetUp() override {
        int process = getpid();
        MPI_Bcast(&process, 1, MPI_INT, 0, MPI_COMM_WORLD);
        const std::string path = testing::TempDir() + "tern-gpu-" + std::to_string(process);
        const int mode = MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE;
        ASSERT_EQ(MPI_File_open(MPI_COMM_WORLD, path.c_str(), mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
        MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    }
    void TearDown() override { MPI_File_close(&file); }

    // Each rank sees every size-th int.
    void interleave(const char* representation) const {
        const int one = 1;
        MPI_Datatype share = MPI_DATATYPE_NULL;
        MPI_Type_create_subarray(1, &size, &one, &rank, MPI_ORDER_C, MPI_INT, &share);
        MPI_Type_commit(&share);
        MPI_File_set_view(file, 0, MPI_INT, share, representation, MPI_INFO_NULL);
        MPI_Type_free(&share);
    }

    MPI_File file = MPI_FILE_NULL;
};

TEST_F(Files, TakeEachKindOfMemoryInEachForm) {
    constexpr int count = 20'000;
    MPI_Datatype every_other = MPI_DATATYPE_NULL;
    MPI_Type_vector(count, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    for (int turn = 0; turn < 12; turn++) {
        const Array out(all_memories[(turn + rank) % 6], sequence(2 * count, turn));
        const Array in(all_memories[(turn + 2 * rank + 1) % 6], 2 * count, -1);
        MPI_Request request = MPI_REQUEST_NULL;
        interleave(turn % 3 == 0 ? "external32" : "native");
        if (turn % 4 == 0) MPI_File_write(file, out.data(), 1, every_other, MPI_STATUS_IGNORE);
        if (turn % 4 == 1) MPI_File_write_all(file, out.data(), 1, every_other, MPI_STATUS_IGNORE);
        if (turn % 4 == 2) MPI_File_iwrite(file, out.data(), 1, every_other, &request);
        if (turn % 4 == 3) MPI_File_iwrite_all(file, out.data(), 1, every_other, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        std::vector<int> on_host(2 * count, -1), expected = sequence(2 * count, turn);
        for (int i = 1; i < 2 * count; i += 2) expected[i] = -1;
        MPI_File_read_at(file, 0, on_host.data(), 1, every_other, MPI_STATUS_IGNORE);
        EXPECT_TRUE(on_host == expected) << "turn " << turn;

        if (turn % 4 == 3) MPI_File_read_at(file, 0, in.data(), 1, every_other, MPI_STATUS_IGNORE);
        if (turn % 4 == 2) MPI_File_read_at_all(file, 0, in.data(), 1, every_other, MPI_STATUS_IGNORE);
        if (turn % 4 == 1) MPI_File_iread_at(file, 0, in.data(), 1, every_other, &request);
        if (turn % 4 == 0) MPI_File_iread_at_all(file, 0, in.data(), 1, every_other, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT_TRUE(in.read() == expected) << "turn " << turn;
    }
    MPI_Type_free(&every_other);
}

TEST_F(Files, ALongReadEndsWithTheFile) {
    NEEDS_RANKS(3);
    constexpr int count = 2'200'000;  // more than one piece
    const std::vector<int> values = sequence(rank == 0 ? count : 0);
    const Array out(Memory::device, values), in(Memory::mapped, values.size() + 5, -1);
    MPI_File_write_at_all(file, 0, out.data(), static_cast<int>(out.size()), MPI_INT, MPI_STATUS_IGNORE);
    if (rank != 0) return;
    MPI_Status status;
    MPI_File_read_at(file, 0, in.data(), count + 5, MPI_INT, &status);
    int read = 0;
    MPI_Get_count(&status, MPI_INT, &read);
    EXPECT_EQ(read, count);
    std::vector<int> expected = values;
    expected.resize(count + 5, -1);
    EXPECT_TRUE(in.read() == expected);
}
