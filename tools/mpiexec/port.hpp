// A TCP port at which one launcher waits for others: an agent of a step for its superior, or a Step for reports.
//
// Anyone can reach the port, so a caller begins with a secret. Nothing else that it sends is looked at before that, and
// nothing is sent to a caller that lacks it.
#pragma once

#include <list>

#include "mpiexec/event_loop.hpp"
#include "mpiexec/plan.hpp"

namespace tern::mpiexec {

class Port {
public:
    // `peer` is the address of a host that must be able to reach it. `admit` gets each caller that has the secret.
    Port(const std::string& peer, std::string secret, std::function<void(Descriptor)> admit);

    const Contact& contact() const { return contact_; }

private:
    struct Stranger {
        std::string received;
        std::optional<Watch> socket;
    };

    void accept();
    void hear(Stranger& stranger);

    Contact contact_;
    std::optional<Watch> listener_;
    std::list<Stranger> strangers_;
    std::function<void(Descriptor)> admit_;
};

std::string draw_secret();

// Does not wait. If the connection fails, the socket reads as closed.
Descriptor connect_to(const Contact& contact);

// Looks the name up, and prefers IPv4.
std::string address_of(const std::string& name);

// The address that this host would send from to reach `peer`. Both are numeric.
std::string own_address_towards(const std::string& peer);

}  // namespace tern::mpiexec
