// The files of a record, as docs/replay.md describes them. Any change to what they mean needs a new version.
//
// After the header a file is a series of entries: a word that says what happened, and then its operands. Each word
// carries its own check, so that one store can change it and a process may die between any two stores.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

namespace tern::tool::replay {

using Word = std::uint64_t;
using Value = std::int64_t;  // from 0 to largest_value

inline constexpr int value_bits = 40, kind_bits = 4;
inline constexpr Value largest_value = (Value{1} << value_bits) - 1;

inline constexpr Word magic = 0x44524352'4e524554;  // "TERNRCRD"
inline constexpr Word version = 1;

// The first two are plain numbers. The length counts the words of the header and of all whole entries.
enum HeaderField { magic_at, version_at, part_at, job_at, size_at, rank_at, length_at, header_words };

// A transfer's number counts the program's sends and receives on its rank, from 1.
enum class Kind {
    operand,
    repeats,  // how many polls failed, or how often the clock gave the same time again

    // The outcomes of calls, in the program's order. The value says what was asked.
    wildcard,  // the number of a receive from any source
    cancel,    // the number of the latest transfer
    probe,     // the tag plus 1; then the source and tag that were found
    all,       // the number of requests
    any,       // the same; then the index
    some,      // the same; then the indices
    partition,
    exposure,
    end,

    // What became of the transfer with this number, whenever that was.
    matched,  // then the source and tag
    cancelled,

    // What was added to the clock.
    leap,  // in units of 2^value_bits ns
    step,  // in ns
};

// Each rank writes one file of each.
enum class Part { outcomes, clock };

inline std::string path_of(std::string_view directory, int rank, Part part) {
    return fmt::format("{}/rank-{}.{}", directory, rank, part == Part::clock ? "clock" : "outcomes");
}

constexpr Word seal(Kind kind, Value value, Value place) {
    constexpr int content_bits = value_bits + kind_bits;
    const Word content = static_cast<Word>(kind) << value_bits | static_cast<Word>(value);
    const Word hash = (content ^ (static_cast<Word>(place) * 0xd6e8feb86659fd93)) * 0x9e3779b97f4a7c15;
    return (hash >> content_bits << content_bits) | content;
}

constexpr Kind kind_in(Word word) { return static_cast<Kind>(word >> value_bits & ((1 << kind_bits) - 1)); }
constexpr Value value_in(Word word) { return static_cast<Value>(word & largest_value); }
constexpr bool is_sound(Word word, Value place) { return word == seal(kind_in(word), value_in(word), place); }

}  // namespace tern::tool::replay
