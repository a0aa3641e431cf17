// Decides what follows when data cannot reach a peer: the job ends, as no call could be told what is missing.
// But where failures are tolerated the peer has probably died, so the launcher first gets time to say that.
#pragma once

#include "base/error.hpp"
#include "transport/fabric/connection.hpp"

namespace tern::transport::fabric {

[[noreturn]] void end_job(std::string_view reason);

class Faults {
public:
    // These return only if failures are tolerated. The second is for what looks like a dead rank, about which the
    // launcher has more to say.
    void report(Connection& peer, std::string reason);
    void report_after_launcher(Connection& peer, std::string reason);

    // For a `try_` call of the endpoint that concerns this peer.
    template <class Post>
    bool attempt(Connection& peer, Post post) try {
        return post();
    } catch (const Error& error) {
        report(peer, error.what());
        return false;
    }

    // To be called a few times a second.
    void make_round(Nanoseconds elapsed);

private:
    struct Fault {
        const Connection* peer;
        std::string reason;
        Nanoseconds age = 0;
    };

    std::vector<Fault> pending_;
};

}  // namespace tern::transport::fabric
