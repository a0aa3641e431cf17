// Opening, sizing and asking about files, and their errors.
#include <sys/stat.h>

#include <climits>
#include <functional>

#include "files.hpp"

namespace {

using Manipulation = FileTest;
using FileErrors = FileTest;

TEST_F(Manipulation, AFileTellsHowItWasOpened) {
    constexpr int mode = MPI_MODE_WRONLY | MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_UNIQUE_OPEN;
    open(mode, Hints({{"cb_nodes", "1"}, {"cb_buffer_size", "nonsense"}, {"file_perm", "600"}}));
    int amode = 0, likeness = MPI_UNEQUAL;
    MPI_File_get_amode(file, &amode);
    EXPECT_EQ(amode, mode);

    MPI_Group group, world;
    MPI_File_get_group(file, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_compare(group, world, &likeness);
    EXPECT_EQ(likeness, MPI_IDENT);
    MPI_Group_free(&group);
    MPI_Group_free(&world);

    EXPECT_EQ(hint_of(file, "filename"), path);
    EXPECT_EQ(hint_of(file, "cb_nodes"), "1");
    MPI_File_set_info(file, Hints({{"cb_buffer_size", "8192"}, {"collective_buffering", "false"}}));
    EXPECT_EQ(hint_of(file, "cb_buffer_size"), "8192");
    EXPECT_EQ(hint_of(file, "romio_cb_write"), "disable");
    struct stat facts = {};
    stat(path.c_str(), &facts);
    EXPECT_EQ(facts.st_mode & 0777, 0600U);
    EXPECT_EQ(MPI_File_fromint(MPI_File_toint(file)), file);
}

TEST_F(Manipulation, TheViewComesBackAsNewTypes) {
    open();
    MPI_File_set_view(file, 12, MPI_INT, Type(MPI_Type_vector, 2, 1, 3, MPI_INT), "internal", MPI_INFO_NULL);
    MPI_Offset displacement = 0;
    MPI_Datatype etype, filetype;
    char representation[MPI_MAX_DATAREP_STRING];
    MPI_File_get_view(file, &displacement, &etype, &filetype, representation);
    EXPECT_EQ(displacement, 12);
    EXPECT_EQ(etype, MPI_INT);
    EXPECT_STREQ(representation, "internal");
    MPI_Aint extent = 0;
    MPI_File_get_type_extent(file, filetype, &extent);
    EXPECT_EQ(extent, 16);
    MPI_Type_free(&filetype);
}

TEST_F(Manipulation, ResizingCutsAndPreallocatingNeverDoes) {
    store(Ints{1, 2, 3});
    open();
    MPI_File_set_size(file, 8);
    MPI_File_preallocate(file, 4);
    EXPECT_EQ(contents(), (Ints{1, 2}));
    MPI_File_preallocate(file, 16);
    MPI_File_sync(file);
    EXPECT_EQ(contents(), (Ints{1, 2, 0, 0}));
}

TEST_F(Manipulation, DeletingOnCloseSurvivesAChangeOfDirectory) {
    char before[PATH_MAX];
    ASSERT_NE(getcwd(before, sizeof before), nullptr);
    ASSERT_EQ(chdir(directory.c_str()), 0);
    constexpr int mode = MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_DELETE_ON_CLOSE;
    EXPECT_EQ(MPI_File_open(MPI_COMM_WORLD, "ufs:data", mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    EXPECT_EQ(chdir(before), 0);
    EXPECT_TRUE(contents().empty());
    EXPECT_EQ(MPI_File_close(&file), MPI_SUCCESS);
    EXPECT_EQ(file, MPI_FILE_NULL);
    EXPECT_ERROR(MPI_File_delete(path.c_str(), MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
}

TEST_F(Manipulation, DeletingOnCloseAcceptsAFileThatIsGone) {
    open(MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_DELETE_ON_CLOSE);
    if (test::rank == 0) MPI_File_delete(path.c_str(), MPI_INFO_NULL);
    EXPECT_EQ(MPI_File_close(&file), MPI_SUCCESS);
}

// Programs order their own use of the file system by these, since they wait in MPICH and Open MPI.
TEST_F(Manipulation, CollectiveCallsWaitForEveryRank) {
    const std::function<void()> calls[] = {
        [&] { open(); },
        [&] { view_as(MPI_INT); },
        [&] { MPI_File_set_size(file, 8); },
        [&] { MPI_File_preallocate(file, 16); },
        [&] { MPI_File_set_atomicity(file, 0); },
        [&] { MPI_File_seek_shared(file, 0, MPI_SEEK_SET); },
        [&] { MPI_File_write_ordered(file, &test::rank, 1, MPI_INT, MPI_STATUS_IGNORE); },
        [&] { close(); }};
    const std::string sign = directory + "/sign";
    for (const int late : {0, test::size - 1}) {
        for (const auto& call : calls) {
            if (test::rank == late) {
                usleep(5000);
                mkdir(sign.c_str(), 0700);
            }
            call();
            EXPECT_EQ(access(sign.c_str(), F_OK), 0) << "call " << &call - calls;
            MPI_Barrier(MPI_COMM_WORLD);
            if (test::rank == late) rmdir(sign.c_str());
            MPI_Barrier(MPI_COMM_WORLD);
        }
    }
}

TEST_F(Manipulation, AFileOutlivesItsCommunicator) {
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -test::rank, &reversed);
    MPI_File_open(reversed, path.c_str(), MPI_MODE_WRONLY | MPI_MODE_CREATE, MPI_INFO_NULL, &file);
    MPI_Comm_free(&reversed);
    const int place = test::size - 1 - test::rank;
    MPI_File_write_ordered(file, &place, 1, MPI_INT, MPI_STATUS_IGNORE);
    close();
    EXPECT_EQ(contents(), test::sequence(test::size));
    if (test::rank != 0) return;
    EXPECT_EQ(MPI_File_delete(path.c_str(), MPI_INFO_NULL), MPI_SUCCESS);
    EXPECT_NE(access(path.c_str(), F_OK), 0);
}

TEST_F(FileErrors, OfOpeningReturnByDefaultAndNameTheCause) {
    const auto try_open = [&](const std::string& name, int mode) {
        return MPI_File_open(MPI_COMM_WORLD, name.c_str(), mode, MPI_INFO_NULL, &file);
    };
    errno = 0;
    const int code = try_open(path, MPI_MODE_RDONLY);
    EXPECT_EQ(errno, 0);
    EXPECT_ERROR(code, MPI_ERR_NO_SUCH_FILE);
    EXPECT_NE(test::text_of(code).find(path + "\": No such file"), std::string::npos);

    store(Ints{1});
    EXPECT_ERROR(try_open(path, MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS);
    EXPECT_ERROR(try_open(directory, MPI_MODE_RDONLY), MPI_ERR_BAD_FILE);
    EXPECT_ERROR(try_open(path, MPI_MODE_RDONLY | MPI_MODE_CREATE), MPI_ERR_AMODE);
    EXPECT_ERROR(try_open(path, MPI_MODE_RDONLY | MPI_MODE_RDWR), MPI_ERR_AMODE);
    EXPECT_ERROR(try_open(path, MPI_MODE_RDWR | MPI_MODE_SEQUENTIAL), MPI_ERR_AMODE);
    EXPECT_ERROR(try_open(test::rank == test::size - 1 ? path + "x" : path, MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE);
    EXPECT_ERROR(MPI_File_sync(MPI_FILE_NULL), MPI_ERR_FILE);
    NEEDS_RANKS(2);
    EXPECT_ERROR(try_open(path, test::rank == 0 ? MPI_MODE_RDWR : MPI_MODE_RDONLY), MPI_ERR_NOT_SAME);
}

TEST_F(FileErrors, OfUseHaveTheirClasses) {
    int value = 0;
    MPI_Status status;
    open(MPI_MODE_WRONLY | MPI_MODE_CREATE);
    return_errors();
    view_as(MPI_INT);
    EXPECT_ERROR(MPI_File_read(file, &value, 1, MPI_INT, &status), MPI_ERR_ACCESS);
    EXPECT_ERROR(MPI_File_write(file, &value, 1, MPI_SHORT, &status), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_File_write_at(file, -1, &value, 1, MPI_INT, &status), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_File_write_at(file, LLONG_MAX / 4, &value, 1, MPI_INT, &status), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_File_seek(file, -1, MPI_SEEK_SET), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_File_set_size(file, -1), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_File_set_view(file, -test::rank - 2, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_File_set_view(file, 0, MPI_INT, test::rank == 0 ? MPI_SHORT : MPI_INT, "native", MPI_INFO_NULL),
                 MPI_ERR_TYPE);

    for (const Ints& starts : {Ints{-1, 2}, Ints{3, 0}, Ints{0, 1}}) {
        const Type disordered(MPI_Type_create_indexed_block, 2, 2, starts.data(), MPI_INT);
        EXPECT_ERROR(MPI_File_set_view(file, 0, MPI_INT, disordered, "native", MPI_INFO_NULL), MPI_ERR_IO);
    }

    EXPECT_ERROR(MPI_File_write_all_end(file, &value, &status), MPI_ERR_IO);
    EXPECT_ERROR(MPI_File_write_all_begin(file, &value, 1, MPI_INT), MPI_SUCCESS);
    EXPECT_ERROR(MPI_File_write_all_begin(file, &value, 1, MPI_INT), MPI_ERR_IO);
    EXPECT_ERROR(MPI_File_write_all_end(file, &value, &status), MPI_SUCCESS);

    open(MPI_MODE_RDONLY);
    return_errors();
    EXPECT_ERROR(MPI_File_write_all(file, &value, 1, MPI_INT, &status), MPI_ERR_READ_ONLY);
    EXPECT_ERROR(MPI_File_set_size(file, 0), MPI_ERR_READ_ONLY);
    const Type backward(MPI_Type_create_indexed_block, 2, 1, Ints{3, 0}.data(), MPI_INT);
    EXPECT_ERROR(MPI_File_set_view(file, 0, MPI_INT, backward, "native", MPI_INFO_NULL), MPI_ERR_IO);
}

TEST_F(FileErrors, OfAFullDiskReachEveryRank) {
    ASSERT_EQ(MPI_File_open(MPI_COMM_WORLD, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file), MPI_SUCCESS);
    MPI_File_set_info(file, Hints({{"cb_nodes", "1"}, {"cb_buffer_size", "128"}}));
    interleave(MPI_INT);
    const Ints data(100);
    const int code = MPI_File_write_all(file, data.data(), 100, MPI_INT, MPI_STATUS_IGNORE);
    EXPECT_ERROR(code, MPI_ERR_NO_SPACE);
    EXPECT_NE(test::text_of(code).find("\"/dev/full\": No space left"), std::string::npos);

    MPI_Request request;
    EXPECT_ERROR(MPI_File_iwrite_all(file, data.data(), 100, MPI_INT, &request), MPI_SUCCESS);
    EXPECT_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
    EXPECT_ERROR(MPI_File_write(file, data.data(), 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
}

std::vector<std::pair<MPI_File, int>> seen;

void note_error(MPI_File* file, int* code, ...) { seen.emplace_back(*file, test::class_of(*code)); }

TEST_F(FileErrors, GoToTheHandlerOfTheNullFileAndOfItsHeirs) {
    MPI_Errhandler handler, found;
    MPI_File_create_errhandler(note_error, &handler);
    MPI_File_set_errhandler(MPI_FILE_NULL, handler);
    MPI_File_open(MPI_COMM_WORLD, path.c_str(), MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    MPI_File_open(MPI_COMM_WORLD, path.c_str(), MPI_MODE_RDWR | MPI_MODE_CREATE, MPI_INFO_NULL, &file);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);

    MPI_File_get_errhandler(file, &found);
    EXPECT_EQ(found, handler);
    MPI_File_call_errhandler(file, MPI_ERR_QUOTA);
    EXPECT_EQ(seen, (decltype(seen){{MPI_FILE_NULL, MPI_ERR_NO_SUCH_FILE}, {file, MPI_ERR_QUOTA}}));
    MPI_Errhandler_free(&found);
    MPI_Errhandler_free(&handler);
}

}  // namespace
