// What a process keeps of a communicator's agreements and of its revocation, from the first of either on.
//
// A member that has returned from an agreement may be the only one left who knows the outcome. So a record outlives its
// communicator, until a last agreement has shown that all members have let go of theirs.
#pragma once

#include <functional>

#include "comm/recovery/agreements.hpp"
#include "comm/recovery/revocation.hpp"
#include "p2p/context.hpp"

namespace tern::recovery {

// All of this needs all shards.
class Record final : public Members {
public:
    using Conclusion = std::function<void(const Vote& outcome)>;

    static Record& of(const Context& context);
    static void handle_packet(Shard& shard, const transport::Packet& packet);
    static void note_losses();
    // `kept` lives until all members have closed theirs.
    static void close(ContextId id, Ref<Object> kept = {});

    explicit Record(const Context& context);

    // Which of a vote's flags is that of this process's group.
    int side() const { return side_; }

    void revoke();
    // `conclude` is called once this process knows of all the losses that the outcome counts.
    void agree(Vote own, Conclusion conclude);

private:
    struct Pending {
        Count agreement;
        Conclusion conclude;
        std::optional<Vote> outcome;
    };

    static void hear(ContextId id, ProcessId sender, const Notice& notice);

    // The members of an intercommunicator are counted through both groups.
    int size() const override;
    int own() const override { return own_; }
    bool is_lost(int member) const override { return has_failed(process_of(member)); }
    Count losses_known() const override { return losses.count(); }
    void send(int member, const Notice& notice) override;
    ProcessId process_of(int member) const;
    int member_of(ProcessId process) const;

    void conclude_decided();

    ContextId id_;
    int side_;
    Ref<Group> groups_[2];
    int own_;
    Agreements agreements_{*this};
    Revocation revocation_{*this};
    std::vector<Pending> pending_;
    bool is_closed_ = false;
};

// Whether the members had different mpiexecs, whose counts of losses cannot be compared.
inline bool mixes_supervisors(const Vote& vote) { return (vote.supervisor_bits[0] & vote.supervisor_bits[1]) != 0; }

}  // namespace tern::recovery
