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
    struct Site {
        std::uint32_t procedure;
        std::string place;  // empty if it is not known
    };
    struct Call {
        Nanoseconds begin;
        Nanoseconds end;
        std::uint32_t site;
    };
    struct Row {
        int rank;
        int thread;
        std::vector<Call> calls;
    };
    struct CallIndex {
        int row = -1;  // if there is no such call
        std::uint32_t call = 0;
    };
    // What one rank does for a message or a collective.
    struct Part {
        Nanoseconds began = 0;
        int row = 0;
        CallIndex awaited_in;
    };
    struct Envelope {
        int from;
        int to;
        std::uint32_t communicator;
        std::uint32_t tag;

        auto key() const { return std::tuple(from, to, communicator, tag); }
    };
    struct Message : Part {
        Envelope envelope{};
        CallIndex probed_in;          // of a receive: the last blocking probe before it
        bool needs_receiver = false;  // of a send: it is synchronous or long
        bool is_void = false;         // it was cancelled, or the receive never ended
    };
    struct Meeting : Part {
        std::uint32_t communicator = 0;
        std::uint32_t operation = 0;
        std::uint32_t number = 0;  // among the rank's with this communicator and operation
    };
    struct Traffic {
        Count transfers = 0;
        Count bytes = 0;
    };

    static Trace read(const std::string& anchor);

    const Call& operator[](CallIndex index) const { return rows[index.row].calls[index.call]; }

    int ranks = 0;
    Count events = 0;
    Nanoseconds duration = 0;
    std::string gaps;  // what it lacks, a line each
    std::vector<std::string> procedures;
    std::vector<Site> sites;
    std::vector<Row> rows;
    // Those of one row that began at the same time are in the program's order.
    std::vector<Message> sends;
    std::vector<Message> receives;
    std::vector<Meeting> meetings;
    std::map<std::pair<int, int>, Traffic> traffic;  // messages and one-sided operations, by where the data goes
};

}  // namespace tern::command
