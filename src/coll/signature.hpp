// What all members must agree on in one collective call.
#pragma once

#include <cstdint>
#include <string>

#include "datatype/op.hpp"

namespace tern::coll {

enum class Kind : std::uint8_t {
    // clang-format off
    barrier, bcast, gather, scatter, allgather, alltoall, reduce, allreduce, reduce_scatter_block, scan, exscan,
    // In these the ranks' byte counts may differ.
    gatherv, scatterv, allgatherv, alltoallv, alltoallw, reduce_scatter, neighbor_allgather, neighbor_allgatherv,
    neighbor_alltoall, neighbor_alltoallv, neighbor_alltoallw
    // clang-format on
};

constexpr bool has_uniform_counts(Kind kind) { return kind < Kind::gatherv; }

enum class Form : std::uint8_t {
    internal,  // a step of another call, such as MPI_Comm_split
    blocking,
    nonblocking,
    persistent,
};

inline constexpr unsigned kind_count = static_cast<unsigned>(Kind::neighbor_alltoallw) + 1;
inline constexpr unsigned form_count = static_cast<unsigned>(Form::persistent) + 1;

struct Signature {
    // For what a call does not have, or what its ranks need not agree on.
    static constexpr int unspecified = -1;

    Kind kind;
    Form form;
    std::uint8_t op = 0;           // a PredefinedOp; zero also for a program's own
    bool accepts_shorter = false;  // a broadcast, as Open MPI's programs may assume
    int root = unspecified;
    Count bytes = unspecified;  // of one rank's block
};

bool conflict(const Signature& one, const Signature& other);
// Not for the internal form, whose procedure only the caller knows.
std::string describe(const Signature& signature);

inline std::uint8_t code_of(const Op& op) { return static_cast<std::uint8_t>(op.which()); }

// The 32 bits of a signature that travel with each message.
//
// A message that holds exactly one block tells the byte count by its length, so its note has room for the root, and
// the receiver learns the whole signature. Any other message is a piece, whose note has a hash of root and byte count.
struct Note {
    static constexpr std::uint32_t announcement_op = 15;  // the message is the size of a long broadcast

    static Note for_block(const Signature& signature) {
        return {static_cast<std::uint32_t>(signature.kind) | static_cast<std::uint32_t>(signature.form) << 5 |
                std::uint32_t{signature.op} << 7 | static_cast<std::uint32_t>(signature.root + 1) << 12};
    }
    static Note for_piece(const Signature& signature) {
        const std::uint64_t mixed = (static_cast<std::uint64_t>(signature.bytes) + 1) * 0x9e3779b97f4a7c15;
        return {for_block(signature).bits ^ static_cast<std::uint32_t>(mixed >> 44) << 12 ^ 1 << 11};
    }
    static Note for_announcement(const Signature& signature) {
        return {for_block(signature).bits | announcement_op << 7};
    }

    bool is_piece() const { return (bits >> 11 & 1) != 0; }
    // What a message of this length tells. Roots are told modulo 2^20.
    Signature signature(Count length) const;

    std::uint32_t bits;
};

}  // namespace tern::coll
