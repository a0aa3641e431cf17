// The barrier with which the members of a communicator tell each other that they will receive nothing more on it.
//
// A process stays in MPI until its farewells are over, and meanwhile serves the sends that the program has let go of,
// buffered ones too. A farewell has a context of its own, so it outlives the communicator, and it matches whether a
// member has freed that, disconnected it or ended its session.
//
// After a death a farewell may fail, or wait for a member on which the making of the communicator failed. Then mpiexec
// tells when the process may go.
#pragma once

#include "engine/request.hpp"
#include "p2p/context.hpp"

namespace tern {

// The link is for the list of those that are not over.
class Farewell final : public Context, public Link<Farewell>, private Observer {
public:
    explicit Farewell(const Context& ending);

    // Once, and not while a packet is being handled.
    void begin();

    bool is_over() const { return is_over_; }
    static void wait_for_all();

private:
    void completed(Request& barrier) override;

    bool is_over_ = false;
};

}  // namespace tern
