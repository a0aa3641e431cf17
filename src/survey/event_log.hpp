// The file in which a rank logs its events while a job is traced, and which `tern convert` turns into OTF2.
//
// It is a sequence of 16-byte units in the machine's byte order: a Preamble, and then events until the first one of
// kind `end`. The rank writes through a shared mapping, so the log is whole however the rank ends.
#pragma once

#include <cstdint>
#include <string>

#include "base/system.hpp"
#include "base/types.hpp"

namespace tern::survey::event_log {

inline constexpr std::size_t unit = 16;
inline constexpr std::uint64_t version_1 = 0x3130'676c'6e72'6574;  // "ternlg01"
inline constexpr char suffix[] = ".events";
inline constexpr char archive_name[] = "traces";

inline std::string path_in(const std::string& directory, int rank) {
    return directory + '/' + std::to_string(rank) + suffix;
}
inline std::string anchor_in(const std::string& directory) { return directory + '/' + archive_name + ".otf2"; }

struct Preamble {
    std::uint64_t version = version_1;
    std::uint32_t job;
    int size;
    Nanoseconds calendar_offset;  // from the monotonic clock to the time since 1970
    int rank;
    int machine;
    char host[64];
};

enum class Kind : std::uint8_t {
    end,
    // `subject` is a procedure.
    enter,
    leave,
    // `subject` is a context, and a Transfer follows.
    send,
    receive,
    collective,  // the peer is the root, or -1
    put,
    get,
    accumulate,
    // These number a subject, perhaps anew. `time` is the length of what follows, before it is padded.
    procedure,  // its name
    context,    // a Membership, its name, and the ranks of a group that is no range
    // A Transfer follows, whose `bytes` is what rank 0's clock is ahead at `time`.
    clock,
};

struct Event {
    Kind kind;
    std::uint16_t thread;  // calls that overlap have different numbers
    std::uint32_t subject;
    Nanoseconds time;
};

struct Transfer {
    int peer;
    int tag;
    Count bytes;
};

// Ranks count in the job.
struct Membership {
    std::uint64_t id;
    int size;
    int first;
    int stride;  // zero if the ranks are listed
    int name_length;
};

static_assert(sizeof(Preamble) % unit == 0 && sizeof(Event) == unit && sizeof(Transfer) == unit);

}  // namespace tern::survey::event_log
