// tern convert: turns the ranks' event logs into one OTF2 archive, a rank at a time, and removes them.
#include <algorithm>
#include <cstring>
#include <filesystem>
#include <optional>

#include "tern/commands.hpp"
#include "tern/progress.hpp"
#include "tern/trace/definitions.hpp"
#include "tern/trace/log_reader.hpp"

namespace tern::command {
namespace {

using event_log::Kind;
using otf2::check;

std::optional<OTF2_CollectiveOp> collective_named(std::string_view procedure) {
    static const std::map<std::string_view, OTF2_CollectiveOp> operations{
        {"Barrier", OTF2_COLLECTIVE_OP_BARRIER},
        {"Bcast", OTF2_COLLECTIVE_OP_BCAST},
        {"Gather", OTF2_COLLECTIVE_OP_GATHER},
        {"Gatherv", OTF2_COLLECTIVE_OP_GATHERV},
        {"Scatter", OTF2_COLLECTIVE_OP_SCATTER},
        {"Scatterv", OTF2_COLLECTIVE_OP_SCATTERV},
        {"Allgather", OTF2_COLLECTIVE_OP_ALLGATHER},
        {"Allgatherv", OTF2_COLLECTIVE_OP_ALLGATHERV},
        {"Alltoall", OTF2_COLLECTIVE_OP_ALLTOALL},
        {"Alltoallv", OTF2_COLLECTIVE_OP_ALLTOALLV},
        {"Alltoallw", OTF2_COLLECTIVE_OP_ALLTOALLW},
        {"Allreduce", OTF2_COLLECTIVE_OP_ALLREDUCE},
        {"Reduce", OTF2_COLLECTIVE_OP_REDUCE},
        {"Reduce_scatter", OTF2_COLLECTIVE_OP_REDUCE_SCATTER},
        {"Scan", OTF2_COLLECTIVE_OP_SCAN},
        {"Exscan", OTF2_COLLECTIVE_OP_EXSCAN},
        {"Reduce_scatter_block", OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK}};
    procedure.remove_prefix(procedure.find('_') + 1);
    if (procedure.ends_with("_c")) procedure.remove_suffix(2);
    const auto found = operations.find(procedure);
    return found == operations.end() ? std::nullopt : std::optional(found->second);
}

// Turns a machine's time into rank 0's, along the line through its first and last reading.
struct MachineClock {
    Nanoseconds aligned(Nanoseconds time) const {
        const double drift =
            last.first == first.first ? 0 : double(last.second - first.second) / double(last.first - first.first);
        return time + first.second + static_cast<Nanoseconds>(drift * double(time - first.first));
    }

    std::pair<Nanoseconds, Nanoseconds> first, last;
};

MachineClock read_clock(LogReader log) {
    std::optional<MachineClock> clock;
    while (log.preamble.machine != 0 && log.next()) {
        if (log.event.kind != Kind::clock) continue;
        const std::pair reading(log.event.time, log.transfer.bytes);
        clock = {clock ? clock->first : reading, reading};
    }
    return clock.value_or(MachineClock{});
}

struct TimeSpan {
    Nanoseconds first = std::numeric_limits<Nanoseconds>::max();
    Nanoseconds last = 0;
};

class RankConverter {
public:
    RankConverter(OTF2_Archive* archive, Definitions& definitions, TimeSpan& span, int rank)
        : archive_(archive), definitions_(definitions), span_(span), rank_(rank) {
        thread(0);
    }

    void convert(LogReader& log, const MachineClock& clock, Progress& progress) {
        constexpr int events_between_reports = 1 << 16;
        for (Count count = 1; log.next(); ++count) {
            if (count % events_between_reports == 0) progress.advance(events_between_reports * event_log::unit);
            const event_log::Event& event = log.event;
            if (event.kind == Kind::procedure) {
                procedures_[event.subject] = {definitions_.region(log.definition), collective_named(log.definition)};
            } else if (event.kind == Kind::context) {
                communicators_[event.subject] = define_communicator(log);
            } else if (event.kind != Kind::clock) {
                Thread& own = thread(event.thread);
                own.time = std::max(own.time, clock.aligned(event.time));
                span_ = {std::min(span_.first, own.time), std::max(span_.last, own.time)};
                write(own, log);
            }
        }
    }

    // A call that never returned lasts until the rank's last event.
    void finish(const std::string& host) {
        for (int number = 0; number < std::ssize(threads_); ++number) {
            Thread& own = threads_[number];
            for (const Thread& other : threads_) own.time = std::max(own.time, other.time);
            leave(own);
            std::uint64_t events = 0;
            check(OTF2_EvtWriter_GetNumberOfEvents(own.writer, &events));
            check(OTF2_Archive_CloseEvtWriter(archive_, own.writer));
            check(OTF2_Archive_CloseDefWriter(
                archive_, otf2::checked(OTF2_Archive_GetDefWriter(archive_, location_of(rank_, number)))));
            definitions_.add_location(rank_, number, host, events);
        }
    }

private:
    struct Procedure {
        OTF2_RegionRef region;
        std::optional<OTF2_CollectiveOp> collective;
    };
    struct Thread {
        OTF2_EvtWriter* writer;
        Nanoseconds time = 0;
        std::optional<Procedure> call;
        std::optional<std::pair<OTF2_CommRef, event_log::Transfer>> collective;
    };

    Thread& thread(int number) {
        while (std::ssize(threads_) <= number)
            threads_.push_back(
                {otf2::checked(OTF2_Archive_GetEvtWriter(archive_, location_of(rank_, threads_.size())))});
        return threads_[number];
    }

    OTF2_CommRef define_communicator(const LogReader& log) {
        event_log::Membership group{};
        std::string_view rest = log.definition;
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
                members.push_back(rank);
            }
            return members;
        });
    }

    template <class Value>
    static const Value& subject_in(const std::map<std::uint32_t, Value>& subjects, const LogReader& log) {
        const auto found = subjects.find(log.event.subject);
        if (found == subjects.end()) log.reject();
        return found->second;
    }

    void write(Thread& own, const LogReader& log) {
        if (log.event.kind == Kind::leave) return leave(own);
        if (log.event.kind == Kind::enter) {
            own.call = subject_in(procedures_, log);
            return check(OTF2_EvtWriter_Enter(own.writer, nullptr, own.time, own.call->region));
        }
        const OTF2_CommRef comm = subject_in(communicators_, log);
        const auto [peer, tag, bytes] = log.transfer;
        OTF2_EvtWriter* writer = own.writer;
        switch (log.event.kind) {
            case Kind::send: return check(OTF2_EvtWriter_MpiSend(writer, nullptr, own.time, peer, comm, tag, bytes));
            case Kind::receive: return check(OTF2_EvtWriter_MpiRecv(writer, nullptr, own.time, peer, comm, tag, bytes));
            case Kind::collective:
                if (!own.call || !own.call->collective) return;
                own.collective = {comm, log.transfer};
                return check(OTF2_EvtWriter_MpiCollectiveBegin(writer, nullptr, own.time));
            case Kind::put:
                return check(OTF2_EvtWriter_RmaPut(writer, nullptr, own.time, definitions_.window(comm), peer, bytes,
                                                   ++accesses_));
            case Kind::get:
                return check(OTF2_EvtWriter_RmaGet(writer, nullptr, own.time, definitions_.window(comm), peer, bytes,
                                                   ++accesses_));
            case Kind::accumulate:
                return check(OTF2_EvtWriter_RmaAtomic(writer, nullptr, own.time, definitions_.window(comm), peer,
                                                      OTF2_RMA_ATOMIC_TYPE_ACCUMULATE, bytes, 0, ++accesses_));
            default: log.reject();
        }
    }

    static void leave(Thread& own) {
        if (!own.call) return;
        if (own.collective) {
            const auto& [comm, transfer] = *own.collective;
            const std::uint32_t root =
                transfer.peer < 0 ? OTF2_COLLECTIVE_ROOT_NONE : static_cast<std::uint32_t>(transfer.peer);
            check(OTF2_EvtWriter_MpiCollectiveEnd(own.writer, nullptr, own.time, *own.call->collective, comm, root,
                                                  transfer.bytes, transfer.bytes));
        }
        check(OTF2_EvtWriter_Leave(own.writer, nullptr, own.time, own.call->region));
        own.call.reset();
        own.collective.reset();
    }

    OTF2_Archive* archive_;
    Definitions& definitions_;
    TimeSpan& span_;
    int rank_;
    std::uint64_t accesses_ = 0;
    std::vector<Thread> threads_;
    std::map<std::uint32_t, Procedure> procedures_;
    std::map<std::uint32_t, OTF2_CommRef> communicators_;
};

OTF2_Archive* create_archive(const std::string& directory) {
    static constexpr OTF2_FlushCallbacks always_flush{
        [](void*, OTF2_FileType, OTF2_LocationRef, void*, bool) -> OTF2_FlushType { return OTF2_FLUSH; }, nullptr};
    OTF2_Archive* archive = otf2::checked(OTF2_Archive_Open(
        directory.c_str(), event_log::archive_name, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_EVENTS_DEFAULT,
        OTF2_CHUNK_SIZE_DEFINITIONS_DEFAULT, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE));
    check(OTF2_Archive_SetFlushCallbacks(archive, &always_flush, nullptr));
    check(OTF2_Archive_SetSerialCollectiveCallbacks(archive));
    check(OTF2_Archive_SetCreator(archive, "Tern " TERN_VERSION));
    check(OTF2_Archive_OpenEvtFiles(archive));
    check(OTF2_Archive_OpenDefFiles(archive));
    return archive;
}

// By rank. A rank that found the disk full from the start has an empty file.
std::map<int, std::filesystem::path> find_logs(const std::string& directory) {
    std::map<int, std::filesystem::path> logs;
    std::optional<event_log::Preamble> first;
    for (const auto& entry : std::filesystem::directory_iterator(directory)) {
        if (entry.path().extension() != event_log::suffix || entry.file_size() == 0) continue;
        const LogReader log(entry.path());
        if (!first) first = log.preamble;
        if (log.preamble.job != first->job) fail(ErrorClass::io, "{} holds the logs of several jobs", directory);
        if (log.preamble.size != first->size || log.preamble.rank < 0 || log.preamble.rank >= first->size) log.reject();
        logs[log.preamble.rank] = entry.path();
    }
    if (logs.empty()) fail(ErrorClass::io, "{} holds no trace: no rank has logged events there", directory);
    return logs;
}

void write_archive(const std::string& directory, const std::map<int, std::filesystem::path>& logs) {
    const event_log::Preamble job = LogReader(logs.begin()->second).preamble;
    if (std::ssize(logs) < job.size)
        std::fprintf(stderr, "tern: only %zu of %d ranks have a log in %s; do all hosts share it?\n", logs.size(),
                     job.size, directory.c_str());
    double bytes = 0;
    for (const auto& [rank, path] : logs) bytes += static_cast<double>(file_size(path));
    Progress progress("writing the trace", bytes);

    OTF2_Archive* archive = create_archive(directory);
    Definitions definitions(job.size);
    TimeSpan span;
    std::map<int, MachineClock> clocks;  // a machine's first rank has the readings
    for (int rank = 0; rank < job.size; ++rank) {
        RankConverter converter(archive, definitions, span, rank);
        if (!logs.contains(rank)) {
            converter.finish("unknown");
            continue;
        }
        LogReader log(logs.at(rank));
        if (!clocks.contains(log.preamble.machine)) clocks[log.preamble.machine] = read_clock(LogReader(logs.at(rank)));
        converter.convert(log, clocks[log.preamble.machine], progress);
        converter.finish(log.preamble.host);
        progress.advance(0);
    }
    check(OTF2_Archive_CloseEvtFiles(archive));
    check(OTF2_Archive_CloseDefFiles(archive));
    definitions.write(otf2::checked(OTF2_Archive_GetGlobalDefWriter(archive)), std::min(span.first, span.last),
                      span.last, job.calendar_offset);
    check(OTF2_Archive_Close(archive));
}

}  // namespace

void convert_trace(const std::string& directory) {
    namespace files = std::filesystem;
    if (files::exists(event_log::anchor_in(directory)))
        fail(ErrorClass::io, "{} holds an OTF2 archive already", directory);
    const auto logs = find_logs(directory);

    // The archive appears whole or not at all, and the logs stay until it has.
    const files::path unfinished = files::path(directory) / "unfinished-archive";
    files::remove_all(unfinished);
    otf2::collect_errors();
    try {
        write_archive(unfinished, logs);
    } catch (const Error& error) {
        files::remove_all(unfinished);
        fail(ErrorClass::io, "{}; the logs are kept for `tern convert`", error.what());
    }
    for (const std::string ending : {"", ".def", ".otf2"})
        files::rename(unfinished / (event_log::archive_name + ending),
                      files::path(directory) / (event_log::archive_name + ending));
    files::remove(unfinished);
    for (const auto& [rank, path] : logs) files::remove(path);
}

}  // namespace tern::command
