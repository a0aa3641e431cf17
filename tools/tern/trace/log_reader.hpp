// Reads one rank's event log, of either version. A log that ends in the middle of an event ends before it.
#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "survey/event_log.hpp"

namespace tern::command {

namespace event_log = survey::event_log;

// An event has those fields that event_log::Kind names for it.
struct LoggedEvent {
    static constexpr std::uint32_t no_request = ~0U;  // in version 1

    event_log::Kind kind{};
    Nanoseconds time = 0;  // the latest that the log has told
    std::uint16_t thread = 0;
    std::uint32_t subject = 0;  // a site or context
    std::uint32_t request = no_request;
    int peer = 0;  // or the root, which is -1 if there is none
    int tag = 0;
    Count bytes = 0;           // or a site's offset, or what a clock is behind
    Nanoseconds compared = 0;  // the time of a clock's reading
    std::string text;
};

class LogReader {
public:
    enum class Ending { whole, cut_short, disk_was_full };

    explicit LogReader(const std::string& path);

    // Moves to the next event, or returns false.
    bool next();
    Ending ending() const { return ending_; }
    Count position() const { return std::ftell(file_.get()); }

    [[noreturn]] void reject() const;

    event_log::Preamble preamble{};
    LoggedEvent event;

private:
    void read_event();
    void read_event_of_version_1();
    void read_numbers(auto&... numbers);
    void read_text(Count length, Count padded_to);
    void read(void* to, std::size_t size);

    std::string path_;
    std::unique_ptr<FILE, int (*)(FILE*)> file_;
    Ending ending_ = Ending::whole;
};

}  // namespace tern::command
