#include "tern/trace/rank_converter.hpp"

#include <algorithm>
#include <cstring>

namespace tern::command {

using event_log::Kind;
using otf2::check;

namespace {

template <class Value>
const Value& subject_in(const std::unordered_map<std::uint32_t, Value>& subjects, const LogReader& log) {
    const auto found = subjects.find(log.event.subject);
    if (found == subjects.end()) log.reject();
    return found->second;
}

}  // namespace

RankConverter::RankConverter(OTF2_Archive* archive, Definitions& definitions, int rank)
    : archive_(archive),
      definitions_(definitions),
      rank_(rank),
      attributes_(otf2::checked(OTF2_AttributeList_New()), OTF2_AttributeList_Delete) {
    thread(0);
}

void RankConverter::add(const LogReader& log, Nanoseconds time) {
    const LoggedEvent& event = log.event;
    if (event.kind == Kind::site) {
        define_site(event);
    } else if (event.kind == Kind::context) {
        communicators_[event.subject] = define_communicator(log);
    } else if (event.kind != Kind::clock) {
        now_ = std::max(now_, time);
        Thread& own = thread(event.thread);
        add_to(own, log);
        if (!own.call || event.kind == Kind::leave) write_call(own);
    }
}

void RankConverter::finish(const std::string& host) {
    for (int number = 0; number < std::ssize(threads_); ++number) {
        Thread& own = threads_[number];
        write_call(own);
        std::uint64_t events = 0;
        check(OTF2_EvtWriter_GetNumberOfEvents(own.writer, &events));
        check(OTF2_Archive_CloseEvtWriter(archive_, own.writer));
        check(OTF2_Archive_CloseDefWriter(
            archive_, otf2::checked(OTF2_Archive_GetDefWriter(archive_, location_of(rank_, number)))));
        definitions_.add_location(rank_, number, host, events);
    }
}

RankConverter::Thread& RankConverter::thread(int number) {
    while (std::ssize(threads_) <= number)
        threads_.push_back({otf2::checked(OTF2_Archive_GetEvtWriter(archive_, location_of(rank_, threads_.size())))});
    return threads_[number];
}

void RankConverter::define_site(const LoggedEvent& event) {
    const std::string procedure = event.text.substr(0, event.text.find('\0'));
    Site& site = sites_[event.subject] = {definitions_.region(procedure), {}, ProcedureKind::of(procedure)};
    if (event.text.size() > procedure.size() + 1)
        site.place =
            definitions_.place({event.text.substr(procedure.size() + 1), static_cast<std::uint64_t>(event.bytes)});
}

OTF2_CommRef RankConverter::define_communicator(const LogReader& log) {
    event_log::Membership group{};
    std::string_view rest = log.event.text;
    if (rest.size() < sizeof group) log.reject();
    std::memcpy(&group, rest.data(), sizeof group);
    rest.remove_prefix(sizeof group);
    if (group.size < 0 || group.size > log.preamble.size || group.name_length < 0 ||
        rest.size() != group.name_length + (group.stride ? 0 : group.size * sizeof(int)))
        log.reject();
    return definitions_.communicator(group.id, std::string(rest.substr(0, group.name_length)), [&] {
        std::vector<std::uint64_t> members;
        for (std::int64_t index = 0; index < group.size; ++index) {
            auto rank = static_cast<int>(group.first + index * group.stride);
            if (group.stride == 0) std::memcpy(&rank, &rest[group.name_length + index * sizeof rank], sizeof rank);
            if (rank < 0 || rank >= log.preamble.size) log.reject();
            members.push_back(rank);
        }
        return members;
    });
}

RankConverter::Operation RankConverter::operation_in(const LogReader& log) const {
    const LoggedEvent& event = log.event;
    return {event.kind, 0, subject_in(communicators_, log), event.peer, event.tag, event.bytes};
}

void RankConverter::add_to(Thread& own, const LogReader& log) {
    const std::uint32_t request = log.event.request;
    switch (log.event.kind) {
        case Kind::enter:
            if (own.call) log.reject();
            own.call = subject_in(sites_, log);
            own.entered = now_;
            return;
        case Kind::caller:
            if (own.call) own.call->place = subject_in(sites_, log).place;
            return;
        case Kind::leave: return;
        case Kind::post: posted_[request] = begin(own, {Kind::post}, request); return;
        case Kind::send: begin(own, operation_in(log), request); return;
        case Kind::receive: return match(own, operation_in(log), request);
        case Kind::collective: return meet(own, operation_in(log));
        case Kind::hand_over: return hand_over(own, request);
        case Kind::conclude:
        case Kind::cancel: return conclude(own, request, log.event.kind == Kind::cancel);
        default: own.starts.push_back(operation_in(log));
    }
}

std::shared_ptr<RankConverter::Operation> RankConverter::begin(Thread& own, Operation operation,
                                                               std::uint32_t request) {
    if (own.call && own.call->kind.is_nonblocking && request != LoggedEvent::no_request) operation.request = ++last_id_;
    own.last_request = request;
    own.starts.push_back(operation);
    return own.unowned.emplace_back(std::make_shared<Operation>(operation));
}

void RankConverter::match(Thread& own, Operation message, std::uint32_t request) {
    const auto posted = posted_.extract(request);
    if (posted) message.request = posted.mapped()->request;
    if (!posted || posted.mapped()->ends_when_matched) return own.ends.push_back(message);
    *posted.mapped() = message;
}

// A call may take several collective steps, and only one stands for it.
void RankConverter::meet(Thread& own, Operation collective) {
    if (!own.call || !own.call->kind.collective) return;
    collective.procedure = own.call->kind;
    if (*collective.procedure.collective >= OTF2_COLLECTIVE_OP_CREATE_HANDLE ||
        *collective.procedure.collective == OTF2_COLLECTIVE_OP_BARRIER) {
        collective.peer = -1;
        collective.bytes = 0;
    }
    if (!own.collective) {
        own.collective = begin(own, collective, 0);
    } else if (collective.procedure.meets_last) {
        *own.collective = collective;
    }
}

void RankConverter::hand_over(Thread& own, std::uint32_t request) {
    if (!own.call || !own.call->kind.is_nonblocking) return;
    Operations& owned = owned_[request];
    end(own, owned);  // of an earlier request in this slot, which the program never had
    owned.swap(own.unowned);
}

// Of a send and a receive at once, only the receive can be cancelled. A transfer that has failed counts as cancelled.
void RankConverter::conclude(Thread& own, std::uint32_t request, bool cancelled) {
    Operations& owned = owned_[request];
    if (cancelled && !owned.empty() && owned.back()->kind != Kind::collective) owned.back()->kind = Kind::cancel;
    end(own, owned);
}

void RankConverter::end(Thread& own, Operations& operations) {
    for (const auto& each : operations) {
        each->ends_when_matched = each->kind == Kind::post;
        if (!each->ends_when_matched) own.ends.push_back(*each);
    }
    operations.clear();
}

// Or what has happened outside any call.
void RankConverter::write_call(Thread& own) {
    if (!own.unowned.empty() && own.call && !own.call->kind.is_buffered) hand_over(own, own.last_request);
    end(own, own.unowned);
    if (!own.call && own.starts.empty() && own.ends.empty()) return;
    if (!own.call) own.entered = now_;
    definitions_.add_times(own.entered, now_);

    if (own.call && own.call->place)
        check(OTF2_AttributeList_AddStringRef(attributes_.get(), Definitions::call_site_attribute, *own.call->place));
    if (own.call) check(OTF2_EvtWriter_Enter(own.writer, attributes_.get(), own.entered, own.call->region));
    for (const Operation& each : own.starts) write_start(own, each);
    for (const Operation& each : own.ends) write_end(own, each);
    if (own.call) check(OTF2_EvtWriter_Leave(own.writer, nullptr, now_, own.call->region));
    own.call.reset();
    own.collective.reset();
    own.starts.clear();
    own.ends.clear();
}

void RankConverter::write_start(const Thread& own, const Operation& operation) {
    const auto write = [&](auto event, auto... fields) { check(event(own.writer, nullptr, own.entered, fields...)); };
    const auto& [kind, request, comm, peer, tag, bytes, procedure, ends_when_matched] = operation;
    if (kind == Kind::send && request) return write(OTF2_EvtWriter_MpiIsend, peer, comm, tag, bytes, request);
    if (kind == Kind::send) return write(OTF2_EvtWriter_MpiSend, peer, comm, tag, bytes);
    if (kind == Kind::post && request) return write(OTF2_EvtWriter_MpiIrecvRequest, request);
    if (kind == Kind::collective && request) return write(OTF2_EvtWriter_NonBlockingCollectiveRequest, request);
    if (kind == Kind::collective)
        return write(procedure.is_fence ? OTF2_EvtWriter_RmaCollectiveBegin : OTF2_EvtWriter_MpiCollectiveBegin);
    if (kind == Kind::put || kind == Kind::get)
        return write(kind == Kind::put ? OTF2_EvtWriter_RmaPut : OTF2_EvtWriter_RmaGet, definitions_.window(comm), peer,
                     bytes, ++last_id_);
    if (kind == Kind::accumulate)
        write(OTF2_EvtWriter_RmaAtomic, definitions_.window(comm), peer, OTF2_RMA_ATOMIC_TYPE_ACCUMULATE, bytes, 0,
              ++last_id_);
}

void RankConverter::write_end(const Thread& own, const Operation& operation) {
    const auto write = [&](auto event, auto... fields) { check(event(own.writer, nullptr, now_, fields...)); };
    const auto& [kind, request, comm, peer, tag, bytes, procedure, ends_when_matched] = operation;
    if (kind == Kind::cancel) return write(OTF2_EvtWriter_MpiRequestCancelled, request);
    if (kind == Kind::send && request) return write(OTF2_EvtWriter_MpiIsendComplete, request);
    if (kind == Kind::receive && request) return write(OTF2_EvtWriter_MpiIrecv, peer, comm, tag, bytes, request);
    if (kind == Kind::receive) return write(OTF2_EvtWriter_MpiRecv, peer, comm, tag, bytes);
    if (kind != Kind::collective) return;

    const OTF2_CollectiveOp collective = *procedure.collective;
    const std::uint32_t root = peer < 0 ? OTF2_COLLECTIVE_ROOT_NONE : static_cast<std::uint32_t>(peer);
    if (request)
        return write(OTF2_EvtWriter_NonBlockingCollectiveComplete, collective, comm, root, bytes, bytes, request);
    if (!procedure.is_fence) return write(OTF2_EvtWriter_MpiCollectiveEnd, collective, comm, root, bytes, bytes);
    write(OTF2_EvtWriter_RmaCollectiveEnd, collective, OTF2_RMA_SYNC_LEVEL_PROCESS | OTF2_RMA_SYNC_LEVEL_MEMORY,
          definitions_.window(comm), root, bytes, bytes);
}

}  // namespace tern::command
