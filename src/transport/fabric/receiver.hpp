// Keeps frame buffers posted, and hands on the packets of valid frames in the order in which each peer sent them.
#pragma once

#include "transport/fabric/sender.hpp"

namespace tern::transport::fabric {

class Receiver {
public:
    Receiver(Endpoint& endpoint, Directory& directory, Sender& sender);

    // How many of the endpoint's receives it takes.
    static std::size_t buffer_count(const Endpoint& endpoint);

    // Apart from completed(), so that it adds nothing to the time that a message takes.
    void post_buffers();

    void completed(FrameBuffer& buffer, Handler deliver);

    std::uint64_t packets_received() const { return packets_received_; }

private:
    void accept(Connection& connection, const Frame& frame, Handler deliver);
    void handle_in_turn(Connection& connection, std::span<const std::byte> packets, Handler deliver);

    Endpoint& endpoint_;
    Directory& directory_;
    Sender& sender_;
    FramePool pool_;
    std::uint64_t packets_received_ = 0;
};

}  // namespace tern::transport::fabric
