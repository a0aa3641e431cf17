// What this process knows of the others that it has met on the network. Nothing is kept for any other.
#pragma once

#include <map>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/system.hpp"
#include "transport/fabric/endpoint.hpp"
#include "transport/fabric/frame.hpp"

namespace tern::transport::fabric {

struct Connection;

struct FrameBuffer : Work {
    Connection* destination = nullptr;
    bool has_packets = false;
    bool introduces = false;  // our contact precedes them
    bool needed = false;      // not all of them are optional
    bool watched = false;     // one is optional but not dispensable, so a failure counts if the peer is in MPI
};

// Bulk data is not acknowledged, and may still lie in the kernel when its send completes. So before its sender ends, it
// has a frame acknowledged that follows the data. So does the sender of a `watched` frame.
enum class Receipt { none, due, requested };

// The link is for the sender's list of connections with something to post.
struct Connection : Link<> {
    bool has_address() const { return address != FI_ADDR_NOTAVAIL; }
    bool has_ended() const { return whereabouts == Whereabouts::ended; }
    bool has_bulk() const { return bulk_posted > 0 || !bulk_waiting.empty(); }
    bool of_own_job() const { return contact.process.job == launch::job().id; }
    FrameNumber frames_unacknowledged() const { return next_to_send - acknowledged_by_peer; }
    FrameNumber acknowledgements_owed() const { return next_to_handle - acknowledged_to_peer; }

    Contact contact;  // only its process is known until it has an address
    fi_addr_t address = FI_ADDR_NOTAVAIL;
    bool is_namesake = false;  // of a job whose id another has here: it is only told so

    // What Liveness knows.
    enum class Whereabouts {
        assumed_in_mpi,
        outside_mpi,  // when last asked; it may come back with a new session
        ended,        // so frames to it are discarded
    };
    Whereabouts whereabouts = Whereabouts::assumed_in_mpi;
    bool has_fault = false;  // which ends the job unless it is lost soon; nothing is posted to it meanwhile
    bool is_lost = false;    // it has ended, and the layer above knows
    bool heard = false;      // since the last round
    unsigned rounds_in_doubt = 0;
    bool monitored = false;
    bool may_be_gone = false;  // a caller asks whether it is, and copes with that
    int send_error = 0;        // of a frame that may matter
    bool missed_data = false;  // something that it needed has certainly not reached it

    std::int64_t traffic_balance = 0;  // what went to it less what came from it, without dispensable packets

    // Sending.
    FrameBuffer* filling = nullptr;  // has packets, and has not been posted
    int frames_posted = 0;
    int bulk_posted = 0;  // sends, gets and puts
    List<Work> bulk_waiting;
    Receipt receipt = Receipt::none;
    FrameNumber next_to_send = 0;
    FrameNumber acknowledged_by_peer = 0;
    std::optional<FrameNumber> last_needed;  // frame, until it is acknowledged
    bool header_due = false;                 // a frame must leave, with packets or without
    bool knows_we_leave = false;             // our last header said so
    bool last_was_injected = false;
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
    explicit Directory(Endpoint& endpoint, PresencePorts ports = {});

    const Contact& self() const { return self_; }

    // After the next fence, the job's ranks are looked up under this name.
    void publish_contact(std::string name);

    // Asks the launcher for the contact of a rank of this job. Null if the process is unknown.
    Connection* reach(ProcessId process);

    // Gives the process's connection if it has one, for the caller to give up. One that it gets later is lost already.
    Connection* note_loss(ProcessId process);

    // Throws if the contact is of another provider, or of another job than the one known by its id.
    Connection& introduce(Contact contact);

    // For the sender that a frame names. Null if there can be no such sender, or its contact is wrong.
    Connection* sender_of(const Frame& frame);

    template <class Visit>
    void for_each(Visit visit) {
        for (auto& entry : connections_) visit(entry.second);
        for (auto& entry : namesakes_) visit(entry.second);
    }

private:
    Connection& entry_for(ProcessId process);
    bool id_is_taken(const Contact& contact);
    Connection& namesake(Contact contact);

    Endpoint& endpoint_;
    Contact self_;
    std::string published_name_;
    std::unordered_map<std::uint64_t, Connection> connections_;
    std::unordered_set<std::uint64_t> lost_;
    std::unordered_map<std::uint32_t, launch::JobKey> job_keys_;      // by id
    std::map<std::pair<launch::JobKey, int>, Connection> namesakes_;  // by job and rank
};

}  // namespace tern::transport::fabric
