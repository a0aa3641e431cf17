// A trace in memory, as the report needs it. Times are nanoseconds from its start, and ranks count in the job.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "base/system.hpp"
#include "base/types.hpp"

namespace tern::command {

struct Trace {
    struct Call {
        Nanoseconds begin;
        Nanoseconds end;
        std::uint32_t procedure;
    };
    struct Row {
        int rank;
        int thread;
        std::vector<Call> calls;
    };
    struct Envelope {
        int from;
        int to;
        std::uint32_t communicator;
        std::uint32_t tag;

        auto key() const { return std::tuple(from, to, communicator, tag); }
    };
    // An end of a message. A receiver may have been waiting for it `since` some earlier time.
    struct Message {
        Envelope envelope;
        Nanoseconds time;
        Nanoseconds since;
    };
    // A rank's part in the n-th blocking collective of a communicator.
    struct Meeting {
        std::uint32_t communicator;
        std::uint32_t number;
        int rank;
        Nanoseconds begin;
        Nanoseconds end;
    };
    struct Traffic {
        Count transfers = 0;
        Count bytes = 0;
    };

    static Trace read(const std::string& anchor);

    int ranks = 0;
    Count events = 0;
    Nanoseconds duration = 0;
    std::vector<std::string> procedures;
    std::vector<Row> rows;
    std::vector<Message> sends;
    std::vector<Message> receives;
    std::vector<Meeting> meetings;
    std::map<std::pair<int, int>, Traffic> traffic;  // messages and one-sided operations, by where the data goes
};

}  // namespace tern::command
