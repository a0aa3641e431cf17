// A host that vanishes closes none of its connections, and libfabric has no call that ends one. Until it ends, a TCP
// provider holds on to the buffers of all that was under way. So its sockets are found among this process's.
#pragma once

#include <set>
#include <string>

namespace tern::transport::fabric {

// Addresses are as in tcp_probe.hpp.
struct DeadAddresses {
    std::set<std::string> endpoints;
    std::set<std::string> hosts;  // with port 0
};

// Shuts down the connections to those endpoints, and those that the endpoint `own` has accepted from those hosts.
void shut_down_sockets(std::string_view own, const DeadAddresses& dead);

}  // namespace tern::transport::fabric
