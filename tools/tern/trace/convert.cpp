// tern convert: turns the ranks' event logs into one OTF2 archive, a rank at a time, and removes them
// if they were whole.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>

#include "tern/commands.hpp"
#include "tern/progress.hpp"
#include "tern/trace/rank_converter.hpp"

namespace tern::command {
namespace {

using event_log::Kind;
using otf2::check;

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
        const std::pair reading(log.event.compared, log.event.bytes);
        clock = {clock ? clock->first : reading, reading};
    }
    return clock.value_or(MachineClock{});
}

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

struct Logs {
    event_log::Preamble job;
    std::map<int, std::filesystem::path> by_rank;
    std::vector<std::string> gaps;  // what the trace lacks, in words
};

// As on a disk that was full from the start, or of a rank that was killed while it made the file.
bool lacks_preamble(const std::filesystem::path& path) {
    return is_regular_file(path) && (file_size(path) < sizeof(event_log::Preamble) || std::ifstream(path).get() == 0);
}

Logs find_logs(const std::string& directory) {
    std::error_code error;
    const std::filesystem::directory_iterator entries(directory, error);
    if (error) fail(ErrorClass::io, "cannot read {}: {}", directory, error.message());
    Logs logs{};
    for (const std::filesystem::path& path : std::set<std::filesystem::path>(entries, {})) {
        if (path.extension() != event_log::suffix) continue;
        if (lacks_preamble(path)) {
            logs.gaps.push_back(fmt::format("{} is cut short before its first event", path.string()));
            continue;
        }
        const event_log::Preamble own = LogReader(path).preamble;
        if (logs.by_rank.empty()) logs.job = own;
        if (own.job != logs.job.job || own.size != logs.job.size)
            fail(ErrorClass::io, "{} and {} are the logs of different jobs", logs.by_rank.begin()->second.string(),
                 path.string());
        if (!logs.by_rank.emplace(own.rank, path).second)
            fail(ErrorClass::io, "{} and {} are both logs of rank {}", logs.by_rank[own.rank].string(), path.string(),
                 own.rank);
    }
    if (logs.by_rank.empty())
        fail(ErrorClass::io, "{} holds no trace: {}", directory,
             logs.gaps.empty() ? "no rank has logged events there" : logs.gaps[0]);
    if (std::ssize(logs.by_rank) + std::ssize(logs.gaps) < logs.job.size)
        logs.gaps.push_back(fmt::format("only {} of {} ranks have a log in {}; do all hosts share it?",
                                        logs.by_rank.size(), logs.job.size, directory));
    return logs;
}

void convert_log(LogReader& log, RankConverter& converter, const MachineClock& clock, Progress& progress) {
    constexpr int events_between_reports = 1 << 16;
    Count reported = 0;
    const auto report = [&] {
        const Count position = log.position();
        progress.advance(static_cast<double>(position - std::exchange(reported, position)));
    };
    for (Count count = 1; log.next(); ++count) {
        converter.add(log, clock.aligned(log.event.time));
        if (count % events_between_reports == 0) report();
    }
    report();
}

std::string summary_of(const std::vector<std::string>& gaps) {
    constexpr std::size_t most_named = 8;
    std::string text;
    for (std::size_t gap = 0; gap < std::min(gaps.size(), most_named); ++gap) text += gaps[gap] + '\n';
    return gaps.size() > most_named ? text + fmt::format("and {} more of the kind\n", gaps.size() - most_named) : text;
}

// Adds the gaps that it finds. The archive's description tells of them all.
void write_archive(const std::string& directory, Logs& logs) {
    double bytes = 0;
    for (const auto& [rank, path] : logs.by_rank) bytes += static_cast<double>(file_size(path));
    Progress progress("writing the trace", bytes);

    OTF2_Archive* archive = create_archive(directory);
    Definitions definitions(logs.job.size);
    std::map<int, MachineClock> clocks;  // a machine's first rank has the readings
    for (int rank = 0; rank < logs.job.size; ++rank) {
        RankConverter converter(archive, definitions, rank);
        if (!logs.by_rank.contains(rank)) {
            converter.finish("unknown");
            continue;
        }
        const std::string path = logs.by_rank[rank];
        LogReader log(path);
        if (!clocks.contains(log.preamble.machine)) clocks[log.preamble.machine] = read_clock(LogReader(path));
        convert_log(log, converter, clocks[log.preamble.machine], progress);
        converter.finish(log.preamble.host);
        if (log.ending() == LogReader::Ending::cut_short)
            logs.gaps.push_back(fmt::format("{} is cut short at byte {}, so the later events of rank {} are missing",
                                            path, log.position(), rank));
        if (log.ending() == LogReader::Ending::disk_was_full)
            logs.gaps.push_back(
                fmt::format("{} could not grow, so the later events of rank {} are missing", path, rank));
    }
    check(OTF2_Archive_CloseEvtFiles(archive));
    check(OTF2_Archive_CloseDefFiles(archive));
    definitions.write(otf2::checked(OTF2_Archive_GetGlobalDefWriter(archive)), logs.job.calendar_offset);
    check(OTF2_Archive_SetDescription(archive, summary_of(logs.gaps).c_str()));
    check(OTF2_Archive_Close(archive));
}

}  // namespace

void convert_trace(const std::string& directory) {
    namespace files = std::filesystem;
    if (files::exists(event_log::anchor_in(directory)))
        fail(ErrorClass::io, "{} holds an OTF2 archive already", directory);
    Logs logs = find_logs(directory);

    // The archive appears whole or not at all, and the logs stay until it has.
    const files::path unfinished = files::path(directory) / "unfinished-archive";
    files::remove_all(unfinished);
    otf2::collect_errors();
    try {
        write_archive(unfinished, logs);
    } catch (const Error& error) {
        files::remove_all(unfinished);
        fail(ErrorClass::io, "cannot convert {}: {}; the logs are kept for `tern convert`", directory, error.what());
    }
    for (const std::string ending : {"", ".def", ".otf2"})
        files::rename(unfinished / (event_log::archive_name + ending),
                      files::path(directory) / (event_log::archive_name + ending));
    files::remove(unfinished);
    if (!logs.gaps.empty())
        return fmt::print(stderr, "tern: warning: the trace in {} is incomplete, and its logs are kept:\n{}", directory,
                          summary_of(logs.gaps));
    for (const auto& [rank, path] : logs.by_rank) files::remove(path);
}

}  // namespace tern::command
