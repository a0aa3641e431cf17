#include "launch/losses.hpp"

#include <sys/socket.h>

#include "base/system.hpp"
#include "launch/mpiexec_client.hpp"
#include "launch/text.hpp"

namespace tern::launch {

[[gnu::cold]] News NewsChannel::take() {
    const ErrnoKeeper keeper;
    char block[4096];
    for (ssize_t length = 0; (length = recv(socket_.get(), block, sizeof block, MSG_DONTWAIT)) > 0;)
        received_.append(block, length);
    return parse(received_);
}

// It makes room in the socket, but leaves a byte there.
News NewsChannel::look_ahead() {
    const ErrnoKeeper keeper;
    char block[4096];
    const ssize_t length = recv(socket_.get(), block, sizeof block, MSG_DONTWAIT | MSG_PEEK);
    if (length <= 0) return {};
    std::string text = received_ + std::string(block, length);
    if (length > 1) received_.append(block, std::max<ssize_t>(recv(socket_.get(), block, length - 1, MSG_DONTWAIT), 0));
    return parse(text);
}

News NewsChannel::parse(std::string& text) const {
    News news;
    while (const std::optional<PmiLine> line = PmiLine::take_from(text)) {
        if ((*line)["cmd"] == "lost")
            news.losses.push_back({to_number<std::uint32_t>((*line)["job"]).value(), line->number("rank")});
        else
            news.is_released |= line->number("serial") == serial_;
    }
    return news;
}

int news_descriptor() { return launching_mpiexec()->news().descriptor(); }

News take_news() { return launching_mpiexec()->news().take(); }

std::vector<ProcessId> foresee_losses() { return launching_mpiexec()->news().look_ahead().losses; }

void ask_for_release(std::span<const std::uint32_t> jobs) {
    const ErrnoKeeper keeper;
    launching_mpiexec()->ask_for_release(jobs);
}

}  // namespace tern::launch
