#include "tool/replay/referee.hpp"

#include <sys/stat.h>

#include "base/settings.hpp"
#include "launch/job.hpp"
#include "launch/spawn.hpp"
#include "tool/check/held_sends.hpp"
#include "tool/replay/clock.hpp"

namespace tern::tool::replay {
namespace {

void start_recording(const std::string& directory) {
    mkdir(directory.c_str(), 0777);  // for hosts that share no file system with mpiexec
    recorder = new Recorder(directory);
    record_clock(directory);
    engine.observe_transfers(*recorder);
}

void start_replaying(const std::string& directory) {
    replayer = new Replayer(directory);
    replay_clock(directory);
    engine.observe_transfers(*replayer);
    // --check would keep a send from completing where the record's tests found it complete.
    stop_holding_sends();
}

}  // namespace

void start_referee() {
    const std::string to_write(setting_text(Setting::record)), to_read(setting_text(Setting::replay));
    if (has_referee || (to_write.empty() && to_read.empty()) || !launch::parent_port().empty()) return;
    try {
        if (!to_write.empty() && !to_read.empty()) fail(ErrorClass::arg, "TERN_RECORD is set too");
        to_read.empty() ? start_recording(to_write) : start_replaying(to_read);
    } catch (const std::exception& error) {
        launch::abort_job(1, fmt::format("tern: rank {}: cannot {}: {}", launch::job().rank,
                                         to_read.empty() ? "record" : "replay", error.what()));
    }
    has_referee = true;
    core_lock.observe();
}

void stop_referee() {
    if (replayer) replayer->expect(Kind::end, 0);
    if (!recorder) return;
    recorder->file.append(Kind::end, 0);
    recorder->file.trim();
    trim_clock_record();
}

}  // namespace tern::tool::replay
