// The connection to our own mpiexec.
#pragma once

#include "launch/news_channel.hpp"
#include "launch/pmi_client.hpp"

namespace tern::launch {

class MpiexecClient : public PmiClient {
public:
    using PmiClient::ask;
    using PmiClient::PmiClient;

    // One round trip. Gives nothing if another process has been this rank.
    static std::optional<Membership> join(std::string_view socket_name);

    // Starts an mpiexec that takes this process for its only rank.
    static std::unique_ptr<MpiexecClient> start_own();

    MpiexecClient* as_mpiexec() override { return this; }
    void set_active(bool active) override;
    void require_all_ranks() override { tell("cmd=all_needed"); }
    void abort(int status, std::string_view message) override;
    void leave(bool active) override;

    // Has mpiexec exit with status 1 if it would otherwise succeed.
    void spoil_status() { tell("cmd=spoil"); }
    // For the message of an abort() that follows. Says whether mpiexec was still there.
    bool tell_stack(std::string_view encoded) const;
    // For the report of a crash.
    int connection() const { return socket_.get(); }

    // Only in a job that tolerates failures.
    NewsChannel& news() { return *news_; }
    void ask_for_release(std::span<const std::uint32_t> jobs);

private:
    std::optional<NewsChannel> news_;
    pid_t own_mpiexec_ = 0;
};

// The one that started this process. Null if none did, or before join().
MpiexecClient* launching_mpiexec();

// The one that started this process, or else its own. Null if there is none yet and `start` is false.
MpiexecClient* supervising_mpiexec(bool start);

// The sockets of every user's mpiexec on this machine.
std::vector<std::string> running_mpiexecs();

}  // namespace tern::launch
