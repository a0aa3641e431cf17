// What this process knows of the others that it has met on the network. Nothing is kept for any other.
#pragma once

#include <unordered_map>
#include <vector>

#include "base/system.hpp"
#include "transport/fabric/endpoint.hpp"
#include "transport/fabric/frame.hpp"

namespace tern::transport::fabric {

struct FrameBuffer;

// The link is for the sender's list of connections with something to post.
struct Connection : Link<> {
    bool has_address() const { return address != FI_ADDR_NOTAVAIL; }
    FrameNumber frames_unacknowledged() const { return next_to_send - acknowledged_by_peer; }
    FrameNumber acknowledgements_owed() const { return next_to_handle - acknowledged_to_peer; }

    Contact contact;  // only its process is known until it has an address
    fi_addr_t address = FI_ADDR_NOTAVAIL;
    bool monitored = false;

    // Sending.
    FrameBuffer* filling = nullptr;  // has packets, and has not been posted
    int frames_posted = 0;
    FrameNumber next_to_send = 0;
    FrameNumber acknowledged_by_peer = 0;
    std::optional<FrameNumber> last_needed;  // frame, until it is acknowledged
    bool knows_us = false;                   // the provider has taken a frame with our contact
    Nanoseconds refused_for = 0;             // how long it has not
    bool unreachable = false;                // until it is heard from; its frames are kept, and tried only seldom
    bool header_due = false;                 // a frame must leave, with packets or without
    bool listed = false;
    unsigned burst_length = 0;
    std::uint64_t burst_epoch = 0;

    // When two processes connect to each other at once, libfabric's TCP provider may close the connection that won, and
    // lose sends that it has reported as complete. So frames are kept and repeated until traffic shows that it stands.
    struct FrameCopy {
        FrameNumber number;
        std::vector<std::byte> bytes;
    };
    std::vector<FrameCopy> kept;  // whole frames, until they are acknowledged
    bool settled = false;         // the peer has sent or acknowledged a frame
    int repeats = 0;              // since the last acknowledgement
    int rounds_since_repeat = 0;

    // Receiving.
    std::vector<FrameCopy> early;  // the packets of frames that completed ahead of their turn
    FrameNumber next_to_handle = 0;
    FrameNumber acknowledged_to_peer = 0;
    bool peer_waits = false;                 // for the acknowledgement of a needed frame
    std::optional<FrameNumber> left_before;  // the peer has stopped MPI; a frame of this number means it is back
};

class Directory {
public:
    explicit Directory(Endpoint& endpoint);

    const Contact& self() const { return self_; }

    // Publishes our contact, and waits until all ranks have.
    void meet_job();

    // Asks the launcher for the contact of a rank of this job. Null if the process cannot be reached.
    Connection* reach(ProcessId process);

    // Throws if the contact is of another provider.
    Connection& introduce(Contact contact);

    // For the sender that a frame names. Null if there can be no such sender, or its contact is wrong.
    Connection* sender_of(const Frame& frame);

    template <class Visit>
    void for_each(Visit visit) {
        for (auto& entry : connections_) visit(entry.second);
    }

private:
    Connection& entry_for(ProcessId process);

    Endpoint& endpoint_;
    Contact self_;
    bool job_met_ = false;
    std::unordered_map<std::uint64_t, Connection> connections_;
};

}  // namespace tern::transport::fabric
