// Reads an OTF2 archive that `tern convert` wrote.
#include "tern/report/trace.hpp"

#include <algorithm>
#include <memory>

#include "tern/progress.hpp"
#include "tern/trace/otf2.hpp"

namespace tern::command {
namespace {

using otf2::check;

class TraceReader {
public:
    explicit TraceReader(const std::string& anchor)
        : reader_(otf2::checked(OTF2_Reader_Open(anchor.c_str())), OTF2_Reader_Close) {
        check(OTF2_Reader_SetSerialCollectiveCallbacks(reader_.get()));
    }

    Trace read() {
        read_definitions();
        Progress progress("reading the trace", static_cast<double>(trace_.events));
        for (const auto& [place, location] : locations_) check(OTF2_Reader_SelectLocation(reader_.get(), location));
        check(OTF2_Reader_OpenEvtFiles(reader_.get()));
        for (const auto& [place, location] : locations_) {
            if (place.second == 0) meetings_so_far_.clear();
            trace_.rows.push_back({place.first, place.second});
            read_events(location, progress);
        }
        return std::move(trace_);
    }

private:
    // Makes a member function into a callback, whose user data comes first for a definition and fourth for an event.
    template <auto member, class... Values>
    static OTF2_CallbackCode call(void* self, Values... values) try {
        (static_cast<TraceReader*>(self)->*member)(values...);
        return OTF2_CALLBACK_SUCCESS;
    } catch (const std::exception&) {
        otf2::first_error = "the trace is damaged, or was not written by Tern";
        return OTF2_CALLBACK_ERROR;
    }
    template <auto member, class... Values>
    static OTF2_CallbackCode on(OTF2_LocationRef, OTF2_TimeStamp time, std::uint64_t, void* self, OTF2_AttributeList*,
                                Values... values) {
        auto* reader = static_cast<TraceReader*>(self);
        reader->now_ = static_cast<Nanoseconds>(time - reader->origin_);
        return call<member>(self, values...);
    }

    void read_definitions() {
        const std::unique_ptr<OTF2_GlobalDefReaderCallbacks, void (*)(OTF2_GlobalDefReaderCallbacks*)> callbacks(
            OTF2_GlobalDefReaderCallbacks_New(), OTF2_GlobalDefReaderCallbacks_Delete);
        OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(callbacks.get(), call<&TraceReader::clock>);
        OTF2_GlobalDefReaderCallbacks_SetStringCallback(callbacks.get(), call<&TraceReader::string>);
        OTF2_GlobalDefReaderCallbacks_SetRegionCallback(callbacks.get(), call<&TraceReader::region>);
        OTF2_GlobalDefReaderCallbacks_SetLocationCallback(callbacks.get(), call<&TraceReader::location>);
        OTF2_GlobalDefReaderCallbacks_SetGroupCallback(callbacks.get(), call<&TraceReader::group>);
        OTF2_GlobalDefReaderCallbacks_SetCommCallback(callbacks.get(), call<&TraceReader::communicator>);
        OTF2_GlobalDefReaderCallbacks_SetRmaWinCallback(callbacks.get(), call<&TraceReader::window>);
        OTF2_GlobalDefReader* definitions = otf2::checked(OTF2_Reader_GetGlobalDefReader(reader_.get()));
        check(OTF2_Reader_RegisterGlobalDefCallbacks(reader_.get(), definitions, callbacks.get(), this));
        std::uint64_t count = 0;
        check(OTF2_Reader_ReadAllGlobalDefinitions(reader_.get(), definitions, &count));
    }

    void read_events(OTF2_LocationRef location, Progress& progress) {
        constexpr std::uint64_t events_at_a_time = 1 << 16;
        const std::unique_ptr<OTF2_EvtReaderCallbacks, void (*)(OTF2_EvtReaderCallbacks*)> callbacks(
            OTF2_EvtReaderCallbacks_New(), OTF2_EvtReaderCallbacks_Delete);
        OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks.get(), on<&TraceReader::enter>);
        OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks.get(), on<&TraceReader::leave>);
        OTF2_EvtReaderCallbacks_SetMpiSendCallback(callbacks.get(), on<&TraceReader::send>);
        OTF2_EvtReaderCallbacks_SetMpiRecvCallback(callbacks.get(), on<&TraceReader::receive>);
        OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(callbacks.get(), on<&TraceReader::collective>);
        OTF2_EvtReaderCallbacks_SetRmaPutCallback(callbacks.get(), on<&TraceReader::put>);
        OTF2_EvtReaderCallbacks_SetRmaGetCallback(callbacks.get(), on<&TraceReader::get>);
        OTF2_EvtReaderCallbacks_SetRmaAtomicCallback(callbacks.get(), on<&TraceReader::accumulate>);
        OTF2_EvtReader* events = otf2::checked(OTF2_Reader_GetEvtReader(reader_.get(), location));
        check(OTF2_Reader_RegisterEvtCallbacks(reader_.get(), events, callbacks.get(), this));
        for (std::uint64_t count = events_at_a_time; count == events_at_a_time;
             progress.advance(static_cast<double>(count)))
            check(OTF2_Reader_ReadLocalEvents(reader_.get(), events, events_at_a_time, &count));
        check(OTF2_Reader_CloseEvtReader(reader_.get(), events));
    }

    void clock(std::uint64_t ticks_a_second, std::uint64_t origin, std::uint64_t length, std::uint64_t /*calendar*/) {
        if (ticks_a_second != 1'000'000'000) throw std::exception();
        origin_ = origin;
        trace_.duration = static_cast<Nanoseconds>(length);
    }
    void string(OTF2_StringRef self, const char* text) { strings_[self] = text; }
    void region(OTF2_RegionRef self, OTF2_StringRef name, OTF2_StringRef, OTF2_StringRef, OTF2_RegionRole,
                OTF2_Paradigm, OTF2_RegionFlag, OTF2_StringRef, std::uint32_t, std::uint32_t) {
        if (self != trace_.procedures.size()) throw std::exception();
        trace_.procedures.push_back(strings_.at(name));
    }
    void location(OTF2_LocationRef self, OTF2_StringRef, OTF2_LocationType, std::uint64_t events,
                  OTF2_LocationGroupRef rank) {
        if (rank > locations_.size()) throw std::exception();
        locations_[{static_cast<int>(rank), static_cast<int>(self >> 32)}] = self;
        trace_.ranks = std::max(trace_.ranks, static_cast<int>(rank) + 1);
        trace_.events += static_cast<Count>(events);
    }
    void group(OTF2_GroupRef self, OTF2_StringRef, OTF2_GroupType, OTF2_Paradigm, OTF2_GroupFlag, std::uint32_t size,
               const std::uint64_t* members) {
        if (std::any_of(members, members + size,
                        [&](std::uint64_t rank) { return rank >= std::uint64_t(trace_.ranks); }))
            throw std::exception();
        groups_[self].assign(members, members + size);
    }
    void communicator(OTF2_CommRef self, OTF2_StringRef, OTF2_GroupRef group, OTF2_CommRef, OTF2_CommFlag) {
        members_[self] = &groups_.at(group);
    }
    void window(OTF2_RmaWinRef self, OTF2_StringRef, OTF2_CommRef communicator, OTF2_RmaWinFlag) {
        windows_[self] = communicator;
    }

    void enter(OTF2_RegionRef region) {
        if (region >= trace_.procedures.size()) throw std::exception();
        row().calls.push_back({now_, now_, region});
        waiting_since_ = now_;
    }
    void leave(OTF2_RegionRef) {
        current_call().end = now_;
        waiting_since_ = std::numeric_limits<Nanoseconds>::max();
    }
    void send(std::uint32_t peer, OTF2_CommRef communicator, std::uint32_t tag, std::uint64_t bytes) {
        const int to = members_.at(communicator)->at(peer);
        trace_.sends.push_back({{row().rank, to, communicator, tag}, now_});
        count_traffic(row().rank, to, bytes);
    }
    void receive(std::uint32_t peer, OTF2_CommRef communicator, std::uint32_t tag, std::uint64_t /*bytes*/) {
        trace_.receives.push_back(
            {{members_.at(communicator)->at(peer), row().rank, communicator, tag}, now_, waiting_since_});
        waiting_since_ = std::max(waiting_since_, now_);
    }
    void collective(OTF2_CollectiveOp, OTF2_CommRef communicator, std::uint32_t, std::uint64_t, std::uint64_t) {
        trace_.meetings.push_back(
            {communicator, meetings_so_far_[communicator]++, row().rank, current_call().begin, now_});
    }
    void put(OTF2_RmaWinRef window, std::uint32_t peer, std::uint64_t bytes, std::uint64_t) {
        count_traffic(row().rank, target(window, peer), bytes);
    }
    void get(OTF2_RmaWinRef window, std::uint32_t peer, std::uint64_t bytes, std::uint64_t) {
        count_traffic(target(window, peer), row().rank, bytes);
    }
    void accumulate(OTF2_RmaWinRef window, std::uint32_t peer, OTF2_RmaAtomicType, std::uint64_t bytes, std::uint64_t,
                    std::uint64_t) {
        count_traffic(row().rank, target(window, peer), bytes);
    }

    Trace::Row& row() { return trace_.rows.back(); }
    Trace::Call& current_call() { return row().calls.at(row().calls.size() - 1); }
    int target(OTF2_RmaWinRef window, std::uint32_t peer) const { return members_.at(windows_.at(window))->at(peer); }
    void count_traffic(int from, int to, std::uint64_t bytes) {
        Trace::Traffic& traffic = trace_.traffic[{from, to}];
        ++traffic.transfers;
        traffic.bytes += static_cast<Count>(bytes);
    }

    std::unique_ptr<OTF2_Reader, OTF2_ErrorCode (*)(OTF2_Reader*)> reader_;
    Trace trace_;
    std::uint64_t origin_ = 0;
    Nanoseconds now_ = 0;
    Nanoseconds waiting_since_ = std::numeric_limits<Nanoseconds>::max();
    std::map<std::pair<int, int>, OTF2_LocationRef> locations_;  // by rank and thread
    std::map<OTF2_StringRef, std::string> strings_;
    std::map<OTF2_GroupRef, std::vector<int>> groups_;
    std::map<OTF2_CommRef, const std::vector<int>*> members_;
    std::map<OTF2_RmaWinRef, OTF2_CommRef> windows_;
    std::map<OTF2_CommRef, std::uint32_t> meetings_so_far_;  // of this rank
};

}  // namespace

Trace Trace::read(const std::string& anchor) {
    otf2::collect_errors();
    return TraceReader(anchor).read();
}

}  // namespace tern::command
