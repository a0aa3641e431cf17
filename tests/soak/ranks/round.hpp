// What the soak's activities share. All ranks of a communicator draw the same numbers, so each knows what the others
// send, and checks every word that it gets.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <vector>

namespace soak {

using Word = std::uint64_t;
using Words = std::vector<Word>;

constexpr Word scramble(Word value) {
    value = (value ^ value >> 31) * 0x9e3779b97f4a7c15 + 1;
    return (value ^ value >> 29) * 0xd6e8feb86659fd93;
}

// No two payloads have a word in common, and no byte of one is constant.
constexpr Word word_of(Word key, int index) { return key + index * Word{0x0101010101010103}; }

struct Round {
    Round(MPI_Comm communicator, Word seed) : comm(communicator), state(seed) {
        MPI_Comm_rank(comm, &rank);
        MPI_Comm_size(comm, &size);
    }

    Word draw() { return scramble(++state); }
    int below(int bound) { return static_cast<int>((draw() >> 20) % bound); }
    bool one_in(int chances) { return below(chances) == 0; }
    // Every power of two up to 2^bits is as likely, so each protocol gets its share.
    int length(int bits) { return below(1 << below(bits + 1)); }

    // Errors return only in a job that recovers, and there only a death or a revocation may cause one.
    bool succeeded(int code);
    bool knows_as_lost(int member) const;

    MPI_Comm comm;
    Word state;
    int rank = 0;
    int size = 0;
    bool revokes = true;  // at the first error; otherwise all calls must end by themselves
    bool has_failed = false;
    bool expects_errors = false;  // with no death behind them
};

Words payload(Word key, int count);
int class_of(int code);

// These end the job if a word is wrong.
void expect(const char* what, Word found, Word expected);
void expect_payload(const char* what, const Word* words, Word key, int count, int stride = 1);

void exchange_messages(Round& round);
void exchange_blocking(Round& round);
void run_collective(Round& round);
void use_window(Round& round);

}  // namespace soak
