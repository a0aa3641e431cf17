// A rank's end of the socket on which mpiexec sends the news of losses.hpp, apart from its answers to requests.
//
// The lines are "cmd=lost job=J rank=R" and "cmd=released serial=N". The latter answers the request
// "cmd=release serial=N jobs=J,J", which goes with all others, so that it keeps its place among the `active` ones.
#pragma once

#include <atomic>
#include <string>

#include "base/descriptor.hpp"
#include "launch/losses.hpp"

namespace tern::launch {

class NewsChannel {
public:
    explicit NewsChannel(Descriptor socket) : socket_(std::move(socket)) {}

    int descriptor() const { return socket_.get(); }
    News take();
    News look_ahead();
    // Gives the serial of a new request for release. Answers to earlier ones no longer count.
    int supersede_request() { return ++serial_; }

private:
    News parse(std::string& text) const;

    Descriptor socket_;
    std::string received_;
    std::atomic<int> serial_ = 0;
};

}  // namespace tern::launch
