// Notices that another host can no longer be reached over TCP, whatever the ranks there are doing.
//
// It keeps one idle connection to each host, to the provider's port of some rank there. That host's kernel accepts it
// and answers its keep-alives, even for a stopped rank. The provider's own connections would not do: keep-alives pause
// while data waits, and TCP_USER_TIMEOUT also closes a sound connection whose receiver does not read.
#pragma once

#include <map>
#include <vector>

#include "transport/fabric/connection.hpp"
#include "transport/fabric/tcp_probe.hpp"

namespace tern::transport::fabric {

// Longer than mpiexec takes to miss a host, so that its report comes first.
inline constexpr int seconds_of_silence_allowed = 24;

class LinkMonitor {
public:
    // It does nothing for a provider other than those of TCP.
    LinkMonitor(std::string_view provider, const Contact& self);

    bool uses_tcp() const { return uses_tcp_; }

    // The peer must have an address. It may be added again.
    void add(Connection& peer);

    // To be called a few times a second. Returns the peers on a host that has been silent for too long, and forgets
    // them.
    std::vector<Connection*> check(Nanoseconds elapsed);

private:
    struct Host {
        std::vector<Connection*> peers;  // not known to have ended; the probe leads to the last
        TcpProbe probe;
        bool connected = false;
        bool probes_closed_port = false;
        Nanoseconds silent_for = 0;
    };

    void examine(Host& host) const;

    const bool uses_tcp_;
    const Contact& self_;
    std::map<std::string, Host> hosts_;  // by address without port
    Nanoseconds since_check_ = 0;
};

}  // namespace tern::transport::fabric
