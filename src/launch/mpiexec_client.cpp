// Joins a job of our own mpiexec, in one round trip.
#include <fcntl.h>
#include <poll.h>

#include <csignal>

#include "base/error.hpp"
#include "launch/local_socket.hpp"
#include "launch/pmi_client.hpp"
#include "launch/text.hpp"

namespace tern::launch {
namespace {

// mpiexec holds the other end of this pipe and never writes to it. When it goes, the kernel kills this process.
void die_with(Descriptor lifeline) {
    const int pipe = lifeline.release();
    if (fcntl(pipe, F_SETOWN, getpid()) != 0 || fcntl(pipe, F_SETSIG, SIGKILL) != 0 ||
        fcntl(pipe, F_SETFL, O_ASYNC) != 0)
        fail_with_errno(ErrorClass::other, "cannot tie this rank to mpiexec");
    if (pollfd request{pipe, POLLIN, 0}; poll(&request, 1, 0) > 0) raise(SIGKILL);
}

class MpiexecClient : public PmiClient {
public:
    using PmiClient::PmiClient;

    bool join(Job& job, Descriptor& node_memory) {
        const PmiLine answer = ask(fmt::format("cmd=join rank={}", job.rank));
        if (answer["cmd"] == "taken") return false;
        if (answer["version"] != TERN_VERSION)
            fail(ErrorClass::other, "this library is Tern {}, but mpiexec is Tern {}", TERN_VERSION, answer["version"]);
        if (descriptors_.empty())
            fail(ErrorClass::other,
                 "the job's shared memory did not arrive; this process may have too many open files");

        job.id = to_number<std::uint32_t>(answer["id"]).value();
        from_hex(answer["key"]).copy(reinterpret_cast<char*>(&job.key), sizeof job.key);
        job.size = answer.number("size");
        job.app_number = answer.number("appnum");
        job.universe_size = answer.number("universe");
        job.crowded = answer.number("crowded") != 0;
        job.placement = Placement::parse(answer["mapping"], job.size).value();
        node_memory = std::move(descriptors_[0]);
        if (descriptors_.size() > 1) die_with(std::move(descriptors_[1]));
        return true;
    }

    void set_active(bool active) override { tell(active ? "cmd=active now=1" : "cmd=active now=0"); }

    void abort(int status, std::string_view message) override {
        constexpr std::size_t longest_message = 256 << 10;
        if (!tell(fmt::format("cmd=abort exitcode={} message={}", status, to_hex(message.substr(0, longest_message)))))
            print_message(message);
    }
};

}  // namespace

std::optional<Membership> join_mpiexec(std::string_view socket_name) {
    Membership membership;
    const std::optional<int> rank = to_number(variable("PMI_RANK"));
    if (!rank) fail(ErrorClass::other, "mpiexec started this process, but PMI_RANK no longer holds its rank");
    membership.job.rank = *rank;

    Descriptor socket = connect_locally(socket_name);
    if (!socket)
        fail_with_errno(ErrorClass::other, "cannot reach mpiexec, whose user and network namespace a rank must keep");
    auto client = std::make_unique<MpiexecClient>(std::move(socket), *rank);
    if (!client->join(membership.job, membership.node_memory)) return {};
    membership.client = std::move(client);
    return membership;
}

}  // namespace tern::launch
