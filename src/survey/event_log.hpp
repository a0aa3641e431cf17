// The file in which a rank logs its events while a job is traced, and which `tern convert` turns into OTF2.
//
// It holds a Preamble in the machine's byte order, and then events up to one of kind `end` or `stopped`. An event is a
// byte for its kind, and numbers of seven bits a byte, lowest first, with the eighth set while more follow.
// The rank writes through a shared mapping, and each event's kind last, so the log is whole however the rank ends.
#pragma once

#include <cstdint>
#include <string>

#include "base/system.hpp"
#include "base/types.hpp"

namespace tern::survey::event_log {

inline constexpr std::uint64_t version_1 = 0x3130'676c'6e72'6574;  // "ternlg01", which only tern/trace/log_reader knows
inline constexpr std::uint64_t version_2 = 0x3230'676c'6e72'6574;
inline constexpr char suffix[] = ".events";
inline constexpr char archive_name[] = "traces";

inline std::string path_in(const std::string& directory, int rank) {
    return directory + '/' + std::to_string(rank) + suffix;
}
inline std::string anchor_in(const std::string& directory) { return directory + '/' + archive_name + ".otf2"; }

struct Preamble {
    std::uint64_t version = version_2;
    std::uint32_t job;
    int size;
    Nanoseconds calendar_offset;  // from the monotonic clock to the time since 1970
    int rank;
    int machine;
    char host[64];
};

// Each with its numbers. Calls that overlap have different threads, and `elapsed` counts from the last enter or leave.
// A request is a slot, so it is used again. A text is a length and that many bytes.
enum class Kind : std::uint8_t {
    end,
    enter,       // thread, site, elapsed
    leave,       // thread, elapsed
    send,        // thread, context, peer, bytes, tag, request
    receive,     // the same, when a message has matched a request that was posted
    collective,  // thread, context, root + 1, bytes
    put,         // thread, context, peer, bytes
    get,
    accumulate,
    site,       // its number, an offset, and a text: a procedure, a zero byte, and the module that calls it
    context,    // its number, perhaps anew, and a text: a Membership, a name, and the ranks of a group that is no range
    clock,      // a time, and what rank 0's clock is ahead then
    caller,     // thread, site: where the call under way has turned out to come from
    post,       // thread, request: a receive
    hand_over,  // thread, request: it stands for what the call has begun since its last hand_over
    conclude,   // thread, request: the program learns that it is complete, or frees it
    cancel,     // the same for one that was cancelled
    stopped,    // the disk was full
};

// Ranks count in the job.
struct Membership {
    std::uint64_t id;
    int size;
    int first;
    int stride;  // zero if the ranks are listed
    int name_length;
};

}  // namespace tern::survey::event_log
