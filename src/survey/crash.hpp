// A rank's crash, on its way from the signal handler through tern-stacks to whoever prints it.
#pragma once

#include <csignal>

#include "base/types.hpp"
#include "survey/code_place.hpp"

namespace tern::survey {

// What the handler writes to the standard input of `tern-stacks crash`. Python's traceback may follow.
//
// The tool's standard output is a socket of packets. It sends the addresses of blocks there, and the handler answers
// each with the block, or with one byte if it cannot be read. So the tool needs no right to trace the rank.
struct CrashRecord {
    static constexpr std::size_t block_bytes = 4_KiB;  // no page is smaller

    std::uint32_t job;
    int rank;
    int mpiexec;  // the descriptor of the rank's connection to ours, or -1
    siginfo_t signal;
    mcontext_t registers;
    char call[48];  // in whose name the thread holds the lock, if that is known

    // The pending transfer whose buffer has the faulty address, if any.
    struct Transfer {
        std::uintptr_t begin;
        Count bytes;
        bool is_send;
    } transfer;
};

struct Crash {
    int rank = 0;
    bool spawned = false;
    std::string cause;   // the signal, and what it means
    std::string detail;  // lines on the address, which may differ among ranks that crash alike
    Stack stack;

    void serialise(auto& archive) { archive(rank, spawned, cause, detail, stack); }
};

// Those with the same cause and stack are shown once. Each line ends in a newline.
std::string describe_crashes(const std::vector<Crash>& crashes);

}  // namespace tern::survey
