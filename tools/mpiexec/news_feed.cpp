#include "mpiexec/news_feed.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

namespace tern::mpiexec {

NewsFeed::NewsFeed(Descriptor socket, const std::vector<Loss>& log)
    : log_(log),
      socket_(
          std::move(socket), POLLOUT, [this] { flush(); }, [this] { return is_behind(); }) {
    flush();
}

void NewsFeed::flush() {
    constexpr std::size_t batch_bytes = 4096;
    while (socket_.is_open() && is_behind()) {
        for (; next_ < log_.size() && unsent_.size() < batch_bytes; ++next_)
            unsent_ += fmt::format("cmd=lost job={} rank={}\n", log_[next_].job, log_[next_].rank);
        if (next_ == log_.size() && release_)
            unsent_ += fmt::format("cmd=released serial={}\n", *std::exchange(release_, {}));
        const ssize_t sent = send(socket_.descriptor(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && errno != EAGAIN) socket_.close();
        if (sent < 0) return;
        unsent_.erase(0, sent);
    }
}

void NewsFeed::release(int serial) {
    release_ = serial;
    flush();
}

}  // namespace tern::mpiexec
