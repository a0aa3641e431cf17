#include "survey/status_file.hpp"

#include <sys/mman.h>

#include <climits>

#include "launch/archive.hpp"
#include "launch/text.hpp"
#include "survey/procfs.hpp"

namespace tern::survey {
namespace {

constexpr const char* status_file_name = "tern-status";

RankStates read_status_file(const std::string& process) try {
    for (const int descriptor : numbered_entries(process + "/fd")) {
        const std::string path = fmt::format("{}/fd/{}", process, descriptor);
        char target[PATH_MAX]{};
        if (readlink(path.c_str(), target, sizeof target - 1) > 0 &&
            std::string_view(target).starts_with(std::string("/memfd:") + status_file_name))
            return launch::decode<RankStates>(launch::read_file(path).value_or(""));
    }
    return {};
} catch (const Error&) {
    return {};  // withdrawn, or being written
}

const char* activity_of(const std::optional<TaskStatus>& task) {
    if (!task || task->state == 'Z') return "ended";
    if (task->state == 'T') return "stopped by a signal";
    if (task->state == 't') return "stopped in a debugger";
    if (task->state == 'D') return "waiting for a disk";
    return task->state == 'R' ? "running" : "asleep outside MPI, or only briefly in it";
}

}  // namespace

void StatusFile::post(const RankStates& states) {
    if (!file_) file_ = Descriptor(memfd_create(status_file_name, MFD_CLOEXEC));
    if (ftruncate(file_.get(), 0) != 0 || states.empty()) return;
    const std::string bytes = launch::encode(states);
    if (pwrite(file_.get(), bytes.data(), bytes.size(), 0) < 0) file_ = {};
}

RankStates look_at_rank(int rank, pid_t process) {
    const std::string directory = fmt::format("/proc/{}", process);
    const std::optional<TaskStatus> task = status_of_task(directory);
    const bool stopped = task && (task->state == 'T' || task->state == 't');
    RankStates states = stopped ? RankStates() : read_status_file(directory);
    std::erase_if(states, [](const RankState& state) { return state.polls() && state.expiry < monotonic_time(); });
    if (states.empty()) states.push_back({.activity = activity_of(task)});
    for (RankState& state : states) state.rank = rank;
    return states;
}

}  // namespace tern::survey
