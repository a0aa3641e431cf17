// Reads an OTF2 archive that `tern convert` wrote.
#include "tern/report/trace.hpp"

#include <algorithm>
#include <functional>
#include <memory>
#include <unordered_map>

#include "tern/progress.hpp"
#include "tern/trace/definitions.hpp"

namespace tern::command {
namespace {

using otf2::check;

constexpr std::uint64_t longest_eager_message = 64_KiB;

class TraceReader {
public:
    explicit TraceReader(const std::string& anchor)
        : stem_(anchor.substr(0, anchor.rfind('.'))),
          reader_(otf2::checked(OTF2_Reader_Open(anchor.c_str())), OTF2_Reader_Close) {
        check(OTF2_Reader_SetSerialCollectiveCallbacks(reader_.get()));
    }

    Trace read() {
        char* description = nullptr;
        check(OTF2_Reader_GetDescription(reader_.get(), &description));
        trace_.gaps = std::unique_ptr<char, void (*)(void*)>(description, std::free).get();
        in_file(stem_ + ".def", [&] { read_definitions(); });
        Progress progress("reading the trace", static_cast<double>(trace_.events));
        for (const auto& [place, location] : locations_)
            check(OTF2_Reader_SelectLocation(reader_.get(), location.self));
        check(OTF2_Reader_OpenEvtFiles(reader_.get()));
        for (const auto& [place, location] : locations_) {
            if (place.second == 0) finish_rank();
            trace_.rows.push_back({place.first, place.second});
            call_ = last_probe_ = {};
            const Location& own = location;
            in_file(fmt::format("{}/{}.evt", stem_, own.self), [&] { read_events(own, progress); });
        }
        finish_rank();
        return std::move(trace_);
    }

private:
    struct Location {
        OTF2_LocationRef self;
        std::uint64_t events;
    };
    // A nonblocking operation that has begun, by its place in one of the trace's lists.
    struct Request {
        std::vector<Trace::Message>* messages;  // null for a collective
        std::size_t index;
    };
    struct KnownSite {
        std::uint32_t number = 0;
        bool is_probe = false;
        bool is_synchronous = false;
    };

    static void in_file(const std::string& path, const std::function<void()>& read) try {
        read();
    } catch (const Error& error) {
        fail(ErrorClass::io, "{}: {}", path, error.what());
    }

    // Makes a member function into a callback, whose user data comes first for a definition and fourth for an event.
    template <auto member, class... Values>
    static OTF2_CallbackCode call(void* self, Values... values) try {
        (static_cast<TraceReader*>(self)->*member)(values...);
        return OTF2_CALLBACK_SUCCESS;
    } catch (const std::exception&) {
        otf2::first_error = "it is damaged, or was not written by Tern";
        return OTF2_CALLBACK_ERROR;
    }
    template <auto member, class... Values>
    static OTF2_CallbackCode on(OTF2_LocationRef, OTF2_TimeStamp time, std::uint64_t, void* self,
                                OTF2_AttributeList* attributes, Values... values) {
        auto* reader = static_cast<TraceReader*>(self);
        reader->now_ = static_cast<Nanoseconds>(time - reader->origin_);
        reader->attributes_ = attributes;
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
        if (locations_.empty() || trace_.duration <= 0) fail(ErrorClass::io, "it is cut short");
    }

    void read_events(const Location& location, Progress& progress) {
        constexpr std::uint64_t events_at_a_time = 1 << 16;
        const std::unique_ptr<OTF2_EvtReaderCallbacks, void (*)(OTF2_EvtReaderCallbacks*)> callbacks(
            OTF2_EvtReaderCallbacks_New(), OTF2_EvtReaderCallbacks_Delete);
        OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks.get(), on<&TraceReader::enter>);
        OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks.get(), on<&TraceReader::leave>);
        OTF2_EvtReaderCallbacks_SetMpiSendCallback(callbacks.get(), on<&TraceReader::send>);
        OTF2_EvtReaderCallbacks_SetMpiRecvCallback(callbacks.get(), on<&TraceReader::receive>);
        OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(callbacks.get(), on<&TraceReader::collective>);
        OTF2_EvtReaderCallbacks_SetMpiIsendCallback(callbacks.get(), on<&TraceReader::start_send>);
        OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(callbacks.get(), on<&TraceReader::complete_send>);
        OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(callbacks.get(), on<&TraceReader::start_receive>);
        OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(callbacks.get(), on<&TraceReader::complete_receive>);
        OTF2_EvtReaderCallbacks_SetMpiRequestCancelledCallback(callbacks.get(), on<&TraceReader::cancel>);
        OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback(callbacks.get(),
                                                                        on<&TraceReader::start_collective>);
        OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(callbacks.get(),
                                                                         on<&TraceReader::complete_collective>);
        OTF2_EvtReaderCallbacks_SetRmaCollectiveEndCallback(callbacks.get(), on<&TraceReader::fence>);
        OTF2_EvtReaderCallbacks_SetRmaPutCallback(callbacks.get(), on<&TraceReader::put>);
        OTF2_EvtReaderCallbacks_SetRmaGetCallback(callbacks.get(), on<&TraceReader::get>);
        OTF2_EvtReaderCallbacks_SetRmaAtomicCallback(callbacks.get(), on<&TraceReader::accumulate>);
        OTF2_EvtReader* events = otf2::checked(OTF2_Reader_GetEvtReader(reader_.get(), location.self));
        check(OTF2_Reader_RegisterEvtCallbacks(reader_.get(), events, callbacks.get(), this));
        std::uint64_t total = 0;
        for (std::uint64_t count = events_at_a_time; count == events_at_a_time && total <= location.events;
             total += count) {
            check(OTF2_Reader_ReadLocalEvents(reader_.get(), events, events_at_a_time, &count));
            progress.advance(static_cast<double>(count));
        }
        if (total != location.events)
            fail(ErrorClass::io, "it is damaged or cut short: it should hold {} events", location.events);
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
        locations_[{static_cast<int>(rank), static_cast<int>(self >> 32)}] = {self, events};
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
        if (region >= trace_.procedures.size() || now_ < (row().calls.empty() ? 0 : row().calls.back().end))
            throw std::exception();
        OTF2_StringRef place = OTF2_UNDEFINED_STRING;
        if (OTF2_AttributeList_TestAttributeByID(attributes_, Definitions::call_site_attribute))
            check(OTF2_AttributeList_GetStringRef(attributes_, Definitions::call_site_attribute, &place));
        const auto [known, is_new] = sites_.try_emplace(std::uint64_t{region} << 32 | place);
        if (is_new) known->second = site_named(region, place == OTF2_UNDEFINED_STRING ? "" : strings_.at(place));
        call_ = {row_number(), static_cast<std::uint32_t>(row().calls.size())};
        row().calls.push_back({now_, now_, known->second.number});
        site_ = known->second;
        if (site_.is_probe) last_probe_ = call_;
    }
    void leave(OTF2_RegionRef) {
        if (call_.row < 0 || now_ < row().calls.back().begin) throw std::exception();
        row().calls.back().end = now_;
        call_ = {};
    }

    // Several calls may share a line.
    KnownSite site_named(OTF2_RegionRef region, const std::string& place) {
        const auto [entry, is_new] = site_numbers_.try_emplace({region, place}, trace_.sites.size());
        if (is_new) trace_.sites.push_back({region, place});
        const std::string& name = trace_.procedures[region];
        return {entry->second, name == "MPI_Probe" || name == "MPI_Mprobe",
                name.starts_with("MPI_Ssend") || name.starts_with("MPI_Issend")};
    }

    void send(std::uint32_t peer, OTF2_CommRef communicator, std::uint32_t tag, std::uint64_t bytes) {
        const int to = members_.at(communicator)->at(peer);
        trace_.sends.push_back(
            {part(), {row().rank, to, communicator, tag}, {}, site_.is_synchronous || bytes > longest_eager_message});
        count_traffic(row().rank, to, bytes);
    }
    void receive(std::uint32_t peer, OTF2_CommRef communicator, std::uint32_t tag, std::uint64_t /*bytes*/) {
        trace_.receives.push_back({part(), envelope_from(peer, communicator, tag), std::exchange(last_probe_, {})});
    }
    void collective(OTF2_CollectiveOp operation, OTF2_CommRef communicator, std::uint32_t, std::uint64_t,
                    std::uint64_t) {
        trace_.meetings.push_back({part(), communicator, operation});
    }
    void fence(OTF2_CollectiveOp operation, OTF2_RmaSyncLevel, OTF2_RmaWinRef window, std::uint32_t, std::uint64_t,
               std::uint64_t) {
        trace_.meetings.push_back({part(), windows_.at(window), operation});
    }

    void start_send(std::uint32_t peer, OTF2_CommRef communicator, std::uint32_t tag, std::uint64_t bytes,
                    std::uint64_t request) {
        requests_[request] = {&trace_.sends, trace_.sends.size()};
        send(peer, communicator, tag, bytes);
        trace_.sends.back().awaited_in = {};
    }
    void start_receive(std::uint64_t request) {
        requests_[request] = {&trace_.receives, trace_.receives.size()};
        trace_.receives.push_back({part(), {}, std::exchange(last_probe_, {}), false, true});
    }
    void start_collective(std::uint64_t request) {
        requests_[request] = {nullptr, trace_.meetings.size()};
        trace_.meetings.push_back({{part().began, row_number()}, OTF2_UNDEFINED_COMM});
    }

    void complete_send(std::uint64_t request) {
        complete(request, [call = call_](Request send) { message_of(send).awaited_in = call; });
    }
    void complete_receive(std::uint32_t peer, OTF2_CommRef communicator, std::uint32_t tag, std::uint64_t /*bytes*/,
                          std::uint64_t request) {
        complete(request, [call = call_, envelope = envelope_from(peer, communicator, tag)](Request receive) {
            Trace::Message& message = message_of(receive);
            message.awaited_in = call;
            message.envelope = envelope;
            message.is_void = false;
        });
    }
    void cancel(std::uint64_t request) {
        complete(request, [](Request transfer) { message_of(transfer).is_void = true; });
    }
    void complete_collective(OTF2_CollectiveOp operation, OTF2_CommRef communicator, std::uint32_t, std::uint64_t,
                             std::uint64_t, std::uint64_t request) {
        complete(request, [=, this, call = call_](Request collective) {
            Trace::Meeting& meeting = trace_.meetings.at(collective.index);
            meeting = {{meeting.began, meeting.row, call}, communicator, operation};
        });
    }

    // The operation may have begun on a row that is yet to be read.
    void complete(std::uint64_t id, auto action) {
        if (const auto request = requests_.extract(id)) return action(request.mapped());
        early_completions_.emplace_back(id, action);
    }
    void finish_rank() {
        for (const auto& [id, action] : std::exchange(early_completions_, {}))
            if (requests_.contains(id)) action(requests_[id]);
        requests_.clear();
    }
    static Trace::Message& message_of(Request request) {
        if (!request.messages) fail(ErrorClass::io, "a collective ends like a message");
        return (*request.messages)[request.index];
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
    int row_number() const { return static_cast<int>(trace_.rows.size()) - 1; }
    Trace::Part part() const { return {call_.row < 0 ? now_ : trace_[call_].begin, row_number(), call_}; }
    Trace::Envelope envelope_from(std::uint32_t peer, OTF2_CommRef communicator, std::uint32_t tag) {
        return {members_.at(communicator)->at(peer), row().rank, communicator, tag};
    }
    int target(OTF2_RmaWinRef window, std::uint32_t peer) const { return members_.at(windows_.at(window))->at(peer); }
    void count_traffic(int from, int to, std::uint64_t bytes) {
        Trace::Traffic& traffic = trace_.traffic[{from, to}];
        ++traffic.transfers;
        traffic.bytes += static_cast<Count>(bytes);
    }

    std::string stem_;
    std::unique_ptr<OTF2_Reader, OTF2_ErrorCode (*)(OTF2_Reader*)> reader_;
    Trace trace_;
    std::uint64_t origin_ = 0;
    Nanoseconds now_ = 0;
    const OTF2_AttributeList* attributes_ = nullptr;
    Trace::CallIndex call_;  // under way
    KnownSite site_;
    Trace::CallIndex last_probe_;
    std::map<std::pair<int, int>, Location> locations_;   // by rank and thread
    std::unordered_map<std::uint64_t, KnownSite> sites_;  // by region and string
    std::map<std::pair<OTF2_RegionRef, std::string>, std::uint32_t> site_numbers_;
    std::map<OTF2_StringRef, std::string> strings_;
    std::map<OTF2_GroupRef, std::vector<int>> groups_;
    std::map<OTF2_CommRef, const std::vector<int>*> members_;
    std::map<OTF2_RmaWinRef, OTF2_CommRef> windows_;
    // Of this rank.
    std::unordered_map<std::uint64_t, Request> requests_;
    std::vector<std::pair<std::uint64_t, std::function<void(Request)>>> early_completions_;
};

}  // namespace

Trace Trace::read(const std::string& anchor) try {
    otf2::collect_errors();
    return TraceReader(anchor).read();
} catch (const Error& error) {
    fail(ErrorClass::io, "cannot read the trace {}: {}", anchor, error.what());
}

}  // namespace tern::command
