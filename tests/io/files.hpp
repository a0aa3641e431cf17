// What this chapter's tests share.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>

#include "support/type_model.hpp"

using test::Type;
using Bytes = std::vector<char>;
using Ints = std::vector<int>;

class Hints {
public:
    explicit Hints(const std::map<std::string, std::string>& hints) {
        MPI_Info_create(&info_);
        for (const auto& [key, value] : hints) MPI_Info_set(info_, key.c_str(), value.c_str());
    }
    Hints(const Hints&) = delete;
    Hints& operator=(const Hints&) = delete;
    ~Hints() { MPI_Info_free(&info_); }

    operator MPI_Info() const { return info_; }

private:
    MPI_Info info_;
};

inline std::string hint_of(MPI_File file, const char* key) {
    MPI_Info info;
    MPI_File_get_info(file, &info);
    char value[MPI_MAX_INFO_VAL] = {};
    int length = sizeof value, found = 0;
    MPI_Info_get_string(info, key, &length, value, &found);
    MPI_Info_free(&info);
    return value;
}

inline int count_of(const MPI_Status& status, MPI_Datatype type) {
    int count = -1;
    MPI_Get_count(&status, type, &count);
    return count;
}

// Gives each test a directory for one file, and checks that nothing else is left in it.
class FileTest : public testing::Test {
protected:
    void SetUp() override {
        char name[256] = {};
        if (test::rank == 0) {
            (testing::TempDir() + "tern-files-XXXXXX").copy(name, sizeof name - 1);
            EXPECT_NE(mkdtemp(name), nullptr);
        }
        MPI_Bcast(name, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);
        directory = name;
        path = directory + "/data";
    }

    void TearDown() override {
        close();
        MPI_Barrier(MPI_COMM_WORLD);
        if (test::rank != 0) return;
        unlink(path.c_str());
        EXPECT_EQ(rmdir(directory.c_str()), 0);
    }

    // Errors on the file are fatal from here on.
    void open(int mode = MPI_MODE_RDWR | MPI_MODE_CREATE, MPI_Info info = MPI_INFO_NULL) {
        close();
        ASSERT_EQ(MPI_File_open(MPI_COMM_WORLD, path.c_str(), mode, info, &file), MPI_SUCCESS);
        MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    }

    void close() {
        if (file != MPI_FILE_NULL) MPI_File_close(&file);
    }

    void return_errors() const { MPI_File_set_errhandler(file, MPI_ERRORS_RETURN); }

    void view_as(MPI_Datatype type, const char* representation = "native") const {
        MPI_File_set_view(file, 0, type, type, representation, MPI_INFO_NULL);
    }

    // Each rank sees every test::size-th item.
    void interleave(MPI_Datatype type, const char* representation = "native") const {
        const int one = 1;
        const Type share(MPI_Type_create_subarray, 1, &test::size, &one, &test::rank, MPI_ORDER_C, type);
        MPI_File_set_view(file, 0, type, share, representation, MPI_INFO_NULL);
    }

    // These two are collective, and go past MPI.
    template <class T>
    void store(const std::vector<T>& values) const {
        MPI_Barrier(MPI_COMM_WORLD);
        if (test::rank == 0) {
            std::FILE* stream = std::fopen(path.c_str(), "w");
            for (const T& value : values) std::fwrite(&value, sizeof value, 1, stream);
            std::fclose(stream);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }

    template <class T = int>
    std::vector<T> contents() const {
        MPI_Barrier(MPI_COMM_WORLD);
        std::vector<T> values;
        std::FILE* stream = std::fopen(path.c_str(), "r");
        posix_fadvise(fileno(stream), 0, 0, POSIX_FADV_DONTNEED);  // NFS misses a change within one tick of its clock
        for (T value; std::fread(&value, sizeof value, 1, stream) == 1;) values.push_back(value);
        std::fclose(stream);
        MPI_Barrier(MPI_COMM_WORLD);
        return values;
    }

    std::string directory, path;
    MPI_File file = MPI_FILE_NULL;
};
