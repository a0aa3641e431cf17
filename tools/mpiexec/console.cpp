#include "mpiexec/console.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <climits>
#include <ctime>

#include "mpiexec/process.hpp"

namespace tern::mpiexec {
namespace {

constexpr Nanoseconds console_tick = 50 * millisecond;
constexpr int ticks_until_unfinished_line_shows = 2;
constexpr int ticks_until_open_line_is_ended = 40;
constexpr std::size_t most_pending_bytes = 64 << 20;
constexpr std::size_t most_outgoing_bytes = 256 << 10;

bool is_regular(int file) {
    struct stat status {};
    return fstat(file, &status) == 0 && S_ISREG(status.st_mode);
}

}  // namespace

Console::Console(int file, Tagging tagging, std::function<void(int)> on_error)
    : tagging_(tagging),
      on_error_(std::move(on_error)),
      regular_file_(is_regular(file)),
      file_(
          duplicate(file), POLLOUT, [this] { write_out(); }, [this] { return !idle(); }) {}

bool Console::congested() const { return outgoing_.size() > most_outgoing_bytes; }

void Console::add(const Message& message) {
    const Source source{message.job, message.number, message.kind};
    Pending& pending = pending_[source];
    pending.text += message.text;
    pending.ended = message.text.empty();
    pending_bytes_ += message.text.size();

    const bool was_holder = holder_ == source;
    if (was_holder || pending.ended || message.text.find('\n') != std::string::npos) show(source, false);
    if (was_holder && (!holder_ || holder_ended_)) show_waiting(false);
    if (pending_bytes_ > most_pending_bytes) show_waiting(true);
    if (!pending_.empty()) ticker_.expire_within(console_tick);
}

void Console::finish(const std::string& line) {
    show_waiting(true);
    if (line.empty() || !file_.is_open()) return;
    end_open_line();
    outgoing_ += line + '\n';
}

// Shows a source's finished lines if the file is free. With `unfinished_too` it shows all, whoever holds the file.
void Console::show(Source source, bool unfinished_too) {
    Pending& pending = pending_[source];
    const bool holds = holder_ == source;
    if (unfinished_too || holds || !holder_ || holder_ended_) {
        std::size_t length = pending.text.rfind('\n') + 1;
        if (unfinished_too || pending.ended || (holds && length == 0)) length = pending.text.size();
        if (length > 0) {
            append(source, std::string_view(pending.text).substr(0, length));
            pending.text.erase(0, length);
            pending.ticks = 0;
            pending_bytes_ -= length;
        }
        if (holder_ == source) holder_ended_ = pending.ended;
    }
    if (pending.text.empty()) pending_.erase(source);
}

void Console::show_waiting(bool unfinished_too) {
    for (auto next = pending_.begin(); next != pending_.end();) show(next++->first, unfinished_too);
}

std::string Console::tag_for(Source source) const {
    const auto [job, rank, kind] = source;
    if (rank == Message::own_words) return {};
    std::string tag;
    if (tagging_.time) {
        const std::time_t now = std::time(nullptr);
        char text[26];
        tag = fmt::format("[{:.24}]", ctime_r(&now, text));
    }
    if (tagging_.rank_and_stream)
        tag += fmt::format("[1,{}]", rank);
    else if (tagging_.rank)
        return tag + fmt::format("[{}] ", rank);
    return tag + (kind == Message::Kind::output ? "<stdout>: " : "<stderr>: ");
}

void Console::append(Source source, std::string_view text) {
    if (!file_.is_open()) return;
    if (holder_ != source) end_open_line();
    const std::string tag = tagging_.any() ? tag_for(source) : "";
    while (!text.empty()) {
        if (!holder_) outgoing_ += tag;
        const std::size_t newline = tag.empty() ? text.npos : text.find('\n');
        const std::string_view piece = newline == text.npos ? text : text.substr(0, newline + 1);
        outgoing_ += piece;
        holder_ = piece.ends_with('\n') ? std::nullopt : std::optional(source);
        text.remove_prefix(piece.size());
    }
}

void Console::end_open_line() {
    if (holder_) outgoing_ += '\n';
    holder_.reset();
}

void Console::tick() {
    // While we are congested the ranks are held up, so their lines do not age.
    for (auto next = pending_.begin(); next != pending_.end() && !congested();) {
        auto& [source, pending] = *next++;
        const bool file_is_free = !holder_ || holder_ended_;
        if (++pending.ticks < (file_is_free ? ticks_until_unfinished_line_shows : ticks_until_open_line_is_ended))
            continue;
        if (file_is_free) {
            show(source, true);
        } else {
            end_open_line();
            show_waiting(false);
            break;
        }
    }
    if (!pending_.empty()) ticker_.expire_within(console_tick);
}

// The file is shared with other processes, so it must stay blocking. A pipe that polls as writable takes PIPE_BUF
// bytes.
void Console::write_out() {
    std::string_view rest = outgoing_;
    do {
        const std::string_view piece = regular_file_ ? rest : rest.substr(0, PIPE_BUF);
        const ssize_t written = write(file_.descriptor(), piece.data(), piece.size());
        if (written < 0 && errno == EAGAIN) break;
        if (written < 0) {
            const int error = errno;
            outgoing_.clear();
            file_.close();
            return on_error_(error);
        }
        rest.remove_prefix(written);
    } while (!rest.empty() && file_.is_ready());
    outgoing_.erase(0, outgoing_.size() - rest.size());
}

}  // namespace tern::mpiexec
