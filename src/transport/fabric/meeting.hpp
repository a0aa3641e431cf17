// How the ranks of a job come to use one provider, though their hosts may offer different ones.
//
// In each round all publish their contacts, and those whose provider is not rank 0's object. Of one objector's provider
// and rank 0's, the worse is then the best that any rank may keep, and there is another round.
#pragma once

#include <optional>

#include "transport/fabric/connection.hpp"

namespace tern::transport::fabric {

class Meeting {
public:
    // Waits for all ranks. Gives nothing if they agree, and otherwise the least standing of the providers to use next.
    // Once they agree, rank 0 says in one line why the job is not on the best network, if it is not.
    std::optional<int> hold_round(const Endpoint& endpoint, Directory& directory);

private:
    int rounds_ = 0;
    // Alike on all ranks.
    std::string setback_;
    std::string host_with_worst_;
};

void report_setback(std::string_view setback, const Endpoint& endpoint);

}  // namespace tern::transport::fabric
