#include "launch/spawn.hpp"

#include <poll.h>

#include "base/error.hpp"
#include "base/system.hpp"
#include "launch/archive.hpp"
#include "launch/local_socket.hpp"
#include "launch/machine.hpp"
#include "launch/mpiexec_client.hpp"
#include "launch/text.hpp"

namespace tern::launch {
namespace {

// Empty if the name is not published.
std::string port_named(MpiexecClient& mpiexec, std::string_view service) {
    return from_hex(mpiexec.ask(fmt::format("cmd=get kvsname={} key={}", name_store, to_hex(service)))["value"]);
}

bool change_name(std::string_view service, std::string_view port) {
    const ErrnoKeeper keeper;
    MpiexecClient& mpiexec = *supervising_mpiexec(true);
    if (port_named(mpiexec, service).empty() == port.empty()) return false;
    mpiexec.ask(fmt::format("cmd=put kvsname={} key={} value={}", name_store, to_hex(service), to_hex(port)),
                "put_result");
    port_named(mpiexec, service);  // when this returns, the change has reached the head of the job
    return true;
}

// Another job may end, or be suspended, while we ask.
std::string port_named_elsewhere(const std::string& socket_name, std::string_view service) {
    const Descriptor socket = connect_locally(socket_name);
    if (!socket || !send_all(socket.get(), fmt::format("cmd=get kvsname={} key={}\n", name_store, to_hex(service))))
        return {};
    constexpr int patience_milliseconds = 2000;
    std::string received;
    std::vector<Descriptor> unused;
    for (pollfd request{socket.get(), POLLIN, 0}; TEMP_FAILURE_RETRY(poll(&request, 1, patience_milliseconds)) > 0 &&
                                                  receive_some(socket.get(), received, unused);) {
        if (const std::optional<PmiLine> answer = PmiLine::take_from(received)) return from_hex((*answer)["value"]);
    }
    return {};
}

}  // namespace

std::uint32_t spawn(std::span<const SpawnedProgram> programs, std::string_view parent_port) {
    const ErrnoKeeper keeper;
    const SpawnRequest request{{programs.begin(), programs.end()}, std::string(parent_port), current_directory()};
    const PmiLine answer = supervising_mpiexec(true)->ask("cmd=spawn request=" + to_hex(encode(request)));
    if (answer["rc"] != "0") fail(ErrorClass::spawn, "{}", from_hex(answer["message"]));
    return to_number<std::uint32_t>(answer["id"]).value();
}

bool publish_name(std::string_view service, std::string_view port) { return change_name(service, port); }

bool unpublish_name(std::string_view service) { return change_name(service, ""); }

std::optional<std::string> lookup_name(std::string_view service) {
    const ErrnoKeeper keeper;
    if (MpiexecClient* mpiexec = supervising_mpiexec(false)) {
        if (std::string port = port_named(*mpiexec, service); !port.empty()) return port;
    }
    for (const std::string& socket_name : running_mpiexecs()) {
        if (std::string port = port_named_elsewhere(socket_name, service); !port.empty()) return port;
    }
    return {};
}

}  // namespace tern::launch
