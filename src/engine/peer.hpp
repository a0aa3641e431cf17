// What one shard knows of another process. A peer is made at first use and lives as long as the process.
#pragma once

#include <vector>

#include "base/list.hpp"
#include "base/slot_table.hpp"
#include "transport/transport.hpp"

namespace tern {

struct Assembly;
struct Request;
struct Shard;

// The link is for the list of peers that have something to send.
struct Peer : Link<> {
    ProcessId process;
    Shard& shard;

    // How many more eager messages may leave without a look at anything else. Zero while there is a backlog or a
    // pause; it also runs out now and then, so that a rank which only sends still hears of a pause.
    int quick_sends = 0;
    transport::Route route;

    bool listed = false;
    bool has_paused_us = false;  // it is short of room for unexpected messages
    bool paused_by_us = false;
    bool gets_from_us = false;  // it has shown that it can read our memory
    List<Request> backlog;      // envelopes and single packets that found no room, in order
    List<Request> streams;      // long transfers with data left to move
    Assembly* assembly = nullptr;
    std::vector<Slot> discarded_sends;  // it announced them on a context that has ended here, and may cancel them
};

// An open-addressed table, in which the ranks of one job take consecutive places.
class Peers {
public:
    Peer& at(ProcessId process, Shard& owner) {
        Peer* peer = places_[home_of(process)];
        if (peer && peer->process == process) [[likely]]
            return *peer;
        return find_or_add(process, owner);
    }

    Peer* find(ProcessId process) { return place_of(process); }

    template <class Visit>
    void for_each(Visit visit) {
        for (std::size_t place = 0; place <= mask_; ++place)
            if (places_[place]) visit(*places_[place]);
    }

private:
    std::size_t home_of(ProcessId process) const { return (process.job + process.rank) & mask_; }
    Peer*& place_of(ProcessId process);
    Peer& find_or_add(ProcessId process, Shard& owner);
    void grow();

    Peer* first_places_[16]{};
    Peer** places_ = first_places_;
    std::size_t mask_ = std::size(first_places_) - 1;
    std::size_t count_ = 0;
};

}  // namespace tern
