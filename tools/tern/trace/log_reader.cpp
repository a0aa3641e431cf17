#include "tern/trace/log_reader.hpp"

#include "base/error.hpp"

namespace tern::command {

using event_log::Kind;

LogReader::LogReader(const std::string& path) : path_(path), file_(std::fopen(path.c_str(), "rbe"), std::fclose) {
    if (!file_) fail_with_errno(ErrorClass::io, "cannot read " + path);
    read(&preamble, sizeof preamble);
    if (preamble.version != event_log::version_1 && preamble.version != event_log::version_2)
        fail(ErrorClass::io, "{} is no event log, or that of a newer Tern", path_);
    if (preamble.rank < 0 || preamble.rank >= preamble.size) reject();
    preamble.host[sizeof preamble.host - 1] = '\0';
}

void LogReader::reject() const { fail(ErrorClass::io, "{} is damaged before byte {}", path_, position()); }

bool LogReader::next() {
    preamble.version == event_log::version_1 ? read_event_of_version_1() : read_event();
    if (ending_ == Ending::whole && event.kind == Kind::stopped) ending_ = Ending::disk_was_full;
    return ending_ == Ending::whole && event.kind != Kind::end;
}

void LogReader::read_numbers(auto&... numbers) {
    const auto read_one = [this]<class Number>(Number& number) {
        std::uint64_t value = 0;
        for (int shift = 0, byte = 128; byte >= 128; shift += 7) {
            if (shift >= 64) reject();
            if ((byte = getc_unlocked(file_.get())) == EOF) return read(&byte, 1);
            value |= std::uint64_t(byte & 127) << shift;
        }
        number = static_cast<Number>(value);
        if (static_cast<std::uint64_t>(number) != value) reject();
    };
    (read_one(numbers), ...);
}

void LogReader::read_event() {
    constexpr Nanoseconds latest_time = Nanoseconds{1} << 62;
    read_numbers(event.kind);
    if (ending_ != Ending::whole) return;
    Nanoseconds elapsed = 0;
    Count length = 0;
    switch (event.kind) {
        case Kind::end:
        case Kind::stopped: return;
        case Kind::enter: read_numbers(event.thread, event.subject, elapsed); break;
        case Kind::leave: read_numbers(event.thread, elapsed); break;
        case Kind::send:
        case Kind::receive:
            return read_numbers(event.thread, event.subject, event.peer, event.bytes, event.tag, event.request);
        case Kind::collective:
        case Kind::put:
        case Kind::get:
        case Kind::accumulate:
            read_numbers(event.thread, event.subject, event.peer, event.bytes);
            if (event.kind == Kind::collective && event.peer >= 0) --event.peer;
            return;
        case Kind::site: read_numbers(event.subject, event.bytes, length); return read_text(length, 1);
        case Kind::context: read_numbers(event.subject, length); return read_text(length, 1);
        case Kind::clock: return read_numbers(event.compared, event.bytes);
        case Kind::caller: return read_numbers(event.thread, event.subject);
        case Kind::post:
        case Kind::hand_over:
        case Kind::conclude:
        case Kind::cancel: return read_numbers(event.thread, event.request);
        default: reject();
    }
    if (elapsed < 0 || elapsed > latest_time - event.time) reject();
    event.time += elapsed;
}

// It is made of 16-byte units, and has the kinds up to `clock`. A site is only a procedure's name.
void LogReader::read_event_of_version_1() {
    struct {
        Kind kind;
        std::uint16_t thread;
        std::uint32_t subject;
        Nanoseconds time;  // or the length of a text
    } head{};
    struct {
        int peer;
        int tag;
        Count bytes;
    } transfer{};
    read(&head, sizeof head);
    if (head.kind > Kind::clock) reject();
    event = {.kind = head.kind, .time = head.time, .thread = head.thread, .subject = head.subject};
    if (head.kind == Kind::site || head.kind == Kind::context) return read_text(head.time, sizeof head);
    if (head.kind < Kind::send) return;
    read(&transfer, sizeof transfer);
    event.peer = transfer.peer;
    event.tag = transfer.tag;
    event.bytes = transfer.bytes;
    event.compared = head.time;
}

void LogReader::read_text(Count length, Count padded_to) {
    if (length < 0 || length > 256_MiB) reject();
    event.text.resize(round_up(length, padded_to));
    read(event.text.data(), event.text.size());
    event.text.resize(length);
}

void LogReader::read(void* to, std::size_t size) {
    if (fread_unlocked(to, 1, size, file_.get()) == size) return;
    if (std::ferror(file_.get())) fail_with_errno(ErrorClass::io, "cannot read " + path_);
    ending_ = Ending::cut_short;
}

}  // namespace tern::command
