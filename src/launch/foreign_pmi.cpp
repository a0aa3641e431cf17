// PMI-1 on an inherited socket, as Hydra and `srun --mpi=pmi2` offer it.
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/system.hpp"
#include "launch/foreign.hpp"
#include "launch/pmi_client.hpp"
#include "launch/text.hpp"

namespace tern::launch {
namespace {

// The Hydra of MPICH 5 writes a block of one rank as just its machine, and a repetition as "[blocks]xCOUNT". One at the
// start is taken for the pattern of the whole job, as it is when the ranks go round the hosts several times.
std::string in_plain_blocks(std::string_view mapping) {
    constexpr std::string_view opening = "(vector,";
    if (!mapping.starts_with(opening) || !mapping.ends_with(')')) return {};
    std::string_view blocks = mapping.substr(opening.size(), mapping.size() - opening.size() - 1);
    if (blocks.starts_with('[')) blocks = blocks.substr(1, blocks.find(']') - 1);

    std::string plain = "(vector";
    bool within_block = false;
    for (const std::string_view piece : split(blocks, ",")) {
        if (piece.starts_with('(')) within_block = true;
        plain += within_block ? fmt::format(",{}", piece) : fmt::format(",({},1,1)", piece);
        if (piece.ends_with(')')) within_block = false;
    }
    return plain + ')';
}

class ForeignPmiClient : public PmiClient {
public:
    ForeignPmiClient(Descriptor socket, Job& job) : PmiClient(std::move(socket), job.rank) {
        ask("cmd=init pmi_version=1 pmi_subversion=1", "response_to_init");
        store_name_ = ask("cmd=get_my_kvsname", "my_kvsname")["kvsname"];
        // Either may be -1 for "unknown".
        job.app_number = std::max(0, ask("cmd=get_appnum", "appnum").number("appnum"));
        job.universe_size = std::max(job.size, ask("cmd=get_universe_size", "universe_size").number("size"));
    }

    std::string process_mapping(int /*size*/) override { return in_plain_blocks(get("PMI_process_mapping")); }

    void abort(int status, std::string_view message) override {
        constexpr Nanoseconds time_to_forward_output = 100'000'000;  // Hydra drops what it has not read by the abort
        print_message(message);
        sleep_for(time_to_forward_output);
        tell(fmt::format("cmd=abort exitcode={}", status));
    }

    void leave(bool active) override {
        if (active) abort_for_skipped_finalize();
        try_asking("cmd=finalize");
    }
};

int required_number(const char* name) {
    const std::optional<int> number = to_number(variable(name));
    if (!number) fail(ErrorClass::other, "PMI_FD is set, but {} is \"{}\" and not a number", name, variable(name));
    return *number;
}

}  // namespace

std::unique_ptr<Client> connect_by_pmi(Job& job) {
    const int socket = required_number("PMI_FD");
    job.rank = required_number("PMI_RANK");
    job.size = required_number("PMI_SIZE");
    if (job.rank < 0 || job.rank >= job.size)
        fail(ErrorClass::other, "PMI_RANK is {}, but PMI_SIZE is {}", job.rank, job.size);
    if (struct stat status{}; fstat(socket, &status) != 0 || !S_ISSOCK(status.st_mode))
        fail(ErrorClass::other,
             "the launcher's socket (PMI_FD={}) is not open; a wrapper such as Python's subprocess may have closed it",
             socket);
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    return std::make_unique<ForeignPmiClient>(Descriptor(socket), job);
}

}  // namespace tern::launch
