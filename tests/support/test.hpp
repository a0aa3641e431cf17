// What every chapter's tests share. Each test runs on all ranks of MPI_COMM_WORLD, at any size of job.
// Errors are fatal unless a test asks otherwise, so a call whose result is ignored is still checked.
#pragma once

#include <gtest/gtest.h>
#include <mpi.h>

#include <numeric>
#include <random>
#include <string>
#include <vector>

namespace test {

inline int rank;  // in MPI_COMM_WORLD
inline int size;

inline int next_rank() { return (rank + 1) % size; }
inline int previous_rank() { return (rank + size - 1) % size; }

inline int class_of(int code) {
    int error_class = -1;
    MPI_Error_class(code, &error_class);
    return error_class;
}

inline std::string text_of(int code) {
    char text[MPI_MAX_ERROR_STRING];
    int length = 0;
    MPI_Error_string(code, text, &length);
    return {text, text + length};
}

// Makes errors on the predefined communicators, and on those made from them, return for a scope.
struct ReturnErrors {
    ReturnErrors() { set(MPI_ERRORS_RETURN); }
    ~ReturnErrors() { set(MPI_ERRORS_ARE_FATAL); }
    static void set(MPI_Errhandler handler) {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
        MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    }
};

// first, first + 1, ...
template <class T = int>
std::vector<T> sequence(std::size_t count, T first = 0) {
    std::vector<T> values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
}

// Equal seeds give equal draws on every rank.
class Random {
public:
    explicit Random(unsigned seed) : engine_(seed) {}
    int between(int low, int high) { return std::uniform_int_distribution(low, high)(engine_); }
    bool one_in(int chances) { return between(1, chances) == 1; }
    std::mt19937& engine() { return engine_; }

private:
    std::mt19937 engine_;
};

}  // namespace test

#define EXPECT_ERROR(call, error_class) EXPECT_EQ(test::class_of(call), error_class)

#define NEEDS_RANKS(count) \
    if (test::size < (count)) GTEST_SKIP()
