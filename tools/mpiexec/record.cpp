#include "mpiexec/record.hpp"

#include "base/error.hpp"
#include "mpiexec/trace.hpp"

namespace tern::mpiexec {

void prepare_record_or_replay(Options& options) {
    std::optional<std::string>& record = options.record_directory;
    const std::optional<std::string>& replay = options.replay_directory;
    if (record && replay) fail(ErrorClass::arg, "--record and --replay exclude each other");
    if (record == "" || replay == "") fail(ErrorClass::arg, "--{} needs a directory", record ? "record" : "replay");
    if (record) {
        claim_directory(*record, "record");
        options.variables.push_back("TERN_RECORD=" + *record);
    }
    if (replay) options.variables.push_back("TERN_REPLAY=" + from_root(*replay));
}

}  // namespace tern::mpiexec
