// Reads one rank's event log. A log that ends in the middle of an event, as on a full disk, ends before it.
#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "base/error.hpp"
#include "survey/event_log.hpp"

namespace tern::command {

namespace event_log = survey::event_log;

class LogReader {
public:
    explicit LogReader(const std::string& path) : path_(path), file_(std::fopen(path.c_str(), "rbe"), std::fclose) {
        if (!file_) fail_with_errno(ErrorClass::io, "cannot read " + path);
        if (!read(&preamble, sizeof preamble) || preamble.version != event_log::version_1) reject();
        preamble.host[sizeof preamble.host - 1] = '\0';
    }

    // Moves to the next event, or returns false.
    bool next() {
        using event_log::Kind;
        if (!read(&event, sizeof event) || event.kind == Kind::end) return false;
        if (event.kind == Kind::enter || event.kind == Kind::leave) return true;
        if (event.kind != Kind::procedure && event.kind != Kind::context) return read(&transfer, sizeof transfer);
        if (event.time < 0 || event.time > longest_definition) reject();
        definition.resize(round_up<std::size_t>(event.time, event_log::unit));
        const bool whole = read(definition.data(), definition.size());
        definition.resize(event.time);
        return whole;
    }

    [[noreturn]] void reject() const { fail(ErrorClass::io, "{} is damaged, or is no event log of this Tern", path_); }

    event_log::Preamble preamble{};
    event_log::Event event{};
    event_log::Transfer transfer{};
    std::string definition;

private:
    static constexpr Count longest_definition = 256_MiB;

    bool read(void* to, std::size_t size) { return fread_unlocked(to, 1, size, file_.get()) == size; }

    std::string path_;
    std::unique_ptr<FILE, int (*)(FILE*)> file_;
};

}  // namespace tern::command
