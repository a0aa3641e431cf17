#include "launch/mpiexec_client.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <climits>
#include <csignal>
#include <set>

#include "base/error.hpp"
#include "launch/local_socket.hpp"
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

// In the install that holds this library.
std::string installed_mpiexec() {
    Dl_info library{};
    char path[PATH_MAX];
    if (!dladdr(reinterpret_cast<void*>(&installed_mpiexec), &library) || !realpath(library.dli_fname, path))
        fail_with_errno(ErrorClass::spawn, "cannot find Tern's own library");
    const std::string_view file = path;
    return fmt::format("{}/bin/mpiexec", file.substr(0, file.rfind("/lib/")));
}

}  // namespace

std::optional<Membership> MpiexecClient::join(std::string_view socket_name) {
    const std::optional<int> rank = to_number(variable("PMI_RANK"));
    if (!rank) fail(ErrorClass::other, "mpiexec started this process, but PMI_RANK no longer holds its rank");
    Descriptor socket = connect_locally(socket_name);
    if (!socket)
        fail_with_errno(ErrorClass::other, "cannot reach mpiexec, whose user and network namespace a rank must keep");

    const pid_t starter = trusted_peer(socket).value_or(0);
    auto client = std::make_unique<MpiexecClient>(std::move(socket), *rank);
    const PmiLine answer = client->ask(fmt::format("cmd=join rank={}", *rank));
    if (answer["cmd"] == "taken") return {};
    if (answer["version"] != TERN_VERSION)
        fail(ErrorClass::other, "this library is Tern {}, but mpiexec is Tern {}", TERN_VERSION, answer["version"]);
    std::vector<Descriptor> descriptors = std::move(client->descriptors_);
    const auto supervisor = to_number<std::uint32_t>(answer["supervisor"]).value_or(0);
    const std::size_t before_lifeline = supervisor != 0 ? 2 : 1;  // the memory, and the news
    if (descriptors.size() < before_lifeline)
        fail(ErrorClass::other, "the job's shared memory did not arrive; this process may have too many open files");
    if (supervisor != 0) client->news_.emplace(std::move(descriptors[1]));
    if (descriptors.size() > before_lifeline) die_with(std::move(descriptors.back()));

    Job job{.id = to_number<std::uint32_t>(answer["id"]).value(),
            .rank = *rank,
            .size = answer.number("size"),
            .app_number = answer.number("appnum"),
            .universe_size = answer.number("universe"),
            .crowded = answer.number("crowded") != 0,
            .starter = starter,
            .tolerates_failures = supervisor != 0,
            .supervisor = supervisor,
            .placement = Placement::parse(answer["mapping"], answer.number("size")).value()};
    from_hex(answer["key"]).copy(reinterpret_cast<char*>(&job.key), sizeof job.key);
    const std::vector<std::string_view> numbers = split(answer["locations"], ".,");
    for (std::size_t i = 1; i < numbers.size(); i += 2)
        job.locations.push_back({to_number(numbers[i - 1]).value(), to_number(numbers[i]).value()});
    client->store_name_ = answer["id"];
    return Membership{std::move(job), std::move(descriptors[0]), std::move(client), from_hex(answer["parent"])};
}

std::unique_ptr<MpiexecClient> MpiexecClient::start_own() {
    auto [own_end, other_end] = open_socket_pair(ErrorClass::spawn);
    auto client = std::make_unique<MpiexecClient>(std::move(own_end), 0);

    std::string file = installed_mpiexec();
    char* const arguments[] = {file.data(), const_cast<char*>(adopt_flag), nullptr};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, other_end.get(), STDIN_FILENO);
    errno = posix_spawn(&client->own_mpiexec_, file.c_str(), &actions, nullptr, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (errno != 0) fail_with_errno(ErrorClass::spawn, "cannot start " + file);
    return client;
}

void MpiexecClient::set_active(bool active) {
    if (news_) news_->supersede_request();
    tell(active ? "cmd=active now=1" : "cmd=active now=0");
}

[[gnu::cold]] void MpiexecClient::ask_for_release(std::span<const std::uint32_t> jobs) {
    std::string request = fmt::format("cmd=release serial={} jobs=", news_->supersede_request());
    for (const std::uint32_t job : jobs) request += fmt::format("{},", job);
    tell(request);
}

void MpiexecClient::abort(int status, std::string_view message) {
    constexpr std::size_t longest_message = 256 << 10;
    if (!tell(fmt::format("cmd=abort exitcode={} message={}", status, to_hex(message.substr(0, longest_message)))))
        print_message(message);
}

bool MpiexecClient::tell_stack(std::string_view encoded) const { return tell("cmd=stack frames=" + to_hex(encoded)); }

void MpiexecClient::leave(bool /*active*/) {
    if (own_mpiexec_ == 0) return;
    shutdown(socket_.get(), SHUT_RDWR);
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(own_mpiexec_, &status, 0)) < 0 || !WIFEXITED(status) || WEXITSTATUS(status) == 0)
        return;
    std::fflush(nullptr);
    _exit(WEXITSTATUS(status));  // a job that we spawned has failed
}

std::vector<std::string> running_mpiexecs() {
    const std::string table = read_file("/proc/self/net/unix").value_or("");
    std::set<std::string> names;  // each connection repeats its listener's
    for (const std::string_view word : split(table, " \n")) {
        if (word.starts_with('@') && word.substr(1).starts_with(mpiexec_socket_prefix)) names.emplace(word.substr(1));
    }
    return {names.begin(), names.end()};
}

}  // namespace tern::launch
