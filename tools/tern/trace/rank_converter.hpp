// Turns one rank's logged events into OTF2's.
//
// OTF2 wants an operation's start in the call that begins it, and its end in the call from which the program learns
// of that, wherever the message was matched. Starts get the time of their call's entry, and ends that of its return.
#pragma once

#include <memory>
#include <unordered_map>

#include "tern/trace/definitions.hpp"
#include "tern/trace/log_reader.hpp"
#include "tern/trace/procedures.hpp"

namespace tern::command {

class RankConverter {
public:
    RankConverter(OTF2_Archive* archive, Definitions& definitions, int rank);

    // Takes the log's current event, whose time is given by rank 0's clock.
    void add(const LogReader& log, Nanoseconds time);
    // A call that never returned lasts until the rank's last event.
    void finish(const std::string& host);

private:
    struct Site {
        OTF2_RegionRef region;
        std::optional<OTF2_StringRef> place;
        ProcedureKind kind;
    };
    struct Operation {
        event_log::Kind kind;       // `post` for a receive that has no message yet
        std::uint64_t request = 0;  // zero if it is blocking
        OTF2_CommRef communicator = 0;
        int peer = 0;
        int tag = 0;
        Count bytes = 0;
        ProcedureKind procedure{};
        bool ends_when_matched = false;
    };
    using Operations = std::vector<std::shared_ptr<Operation>>;
    struct Thread {
        OTF2_EvtWriter* writer;
        Nanoseconds entered = 0;
        std::optional<Site> call;
        std::vector<Operation> starts, ends;  // to be written with the call
        Operations unowned;                   // begun by the call, and no request stands for them yet
        std::uint32_t last_request = 0;
        std::shared_ptr<Operation> collective;
    };

    Thread& thread(int number);
    void define_site(const LoggedEvent& event);
    OTF2_CommRef define_communicator(const LogReader& log);
    Operation operation_in(const LogReader& log) const;

    void add_to(Thread& own, const LogReader& log);
    std::shared_ptr<Operation> begin(Thread& own, Operation operation, std::uint32_t request);
    void match(Thread& own, Operation message, std::uint32_t request);
    void meet(Thread& own, Operation collective);
    void hand_over(Thread& own, std::uint32_t request);
    void conclude(Thread& own, std::uint32_t request, bool cancelled);
    static void end(Thread& own, Operations& operations);

    void write_call(Thread& own);
    void write_start(const Thread& own, const Operation& operation);
    void write_end(const Thread& own, const Operation& operation);

    OTF2_Archive* archive_;
    Definitions& definitions_;
    int rank_;
    Nanoseconds now_ = 0;
    std::uint64_t last_id_ = 0;
    std::unique_ptr<OTF2_AttributeList, OTF2_ErrorCode (*)(OTF2_AttributeList*)> attributes_;
    std::vector<Thread> threads_;
    std::unordered_map<std::uint32_t, Site> sites_;
    std::unordered_map<std::uint32_t, OTF2_CommRef> communicators_;
    std::unordered_map<std::uint32_t, std::shared_ptr<Operation>> posted_;  // by the request that will be matched
    std::unordered_map<std::uint32_t, Operations> owned_;                   // by the request that the program has
};

}  // namespace tern::command
