#include "mpiexec/proctable.hpp"

#include <climits>

#include "launch/archive.hpp"
#include "mpiexec/surveyor.hpp"

// Debuggers read these by name, with the types that this file's debugging information gives.
#pragma GCC visibility push(default)
extern "C" {
MPIR_PROCDESC* MPIR_proctable = nullptr;
int MPIR_proctable_size = 0;
volatile int MPIR_being_debugged = 0;
volatile int MPIR_debug_state = 0;
int MPIR_i_am_starter = 0;       // by existing, it says that mpiexec is no rank
int MPIR_partial_attach_ok = 0;  // and this, that no rank waits for the debugger
[[gnu::noinline]] void MPIR_Breakpoint() { asm volatile("" ::: "memory"); }
}
#pragma GCC visibility pop

namespace tern::mpiexec {
namespace {

struct ListedProcess {
    int rank = 0;
    int id = 0;
    std::string executable;

    void serialise(auto& archive) { archive(rank, id, executable); }
};

ListedProcess listing_of(const Rank& rank) {
    char path[PATH_MAX];
    const ssize_t length = readlink(fmt::format("/proc/{}/exe", rank.process()).c_str(), path, sizeof path);
    return {rank.number(), rank.process(), std::string(path, std::max<ssize_t>(length, 0))};
}

}  // namespace

Message list_processes(const Plan& plan, const Node& node) {
    std::vector<ListedProcess> processes;
    for (const Rank& rank : node.ranks()) processes.push_back(listing_of(rank));
    return {.kind = Message::Kind::processes, .text = launch::encode(std::move(processes)), .key = host_of(plan)};
}

Message list_process(const Rank& rank) {
    return {.kind = Message::Kind::processes, .text = launch::encode(std::vector{listing_of(rank)})};
}

void Proctable::add(const Message& processes) {
    if (processes.job != job_) return;
    const auto kept = [this](const std::string& name) { return names_.insert(name).first->c_str(); };
    for (const ListedProcess& process : launch::decode<std::vector<ListedProcess>>(processes.text)) {
        MPIR_PROCDESC& entry = entries_.at(process.rank);
        entry.executable_name = kept(process.executable);
        entry.pid = process.id;
        if (processes.key.empty()) continue;
        listed_ += !entry.host_name;
        entry.host_name = kept(processes.key);
    }
    if (MPIR_proctable || listed_ < entries_.size()) return;
    constexpr int spawned = 1;
    MPIR_proctable = entries_.data();
    MPIR_proctable_size = static_cast<int>(entries_.size());
    MPIR_debug_state = spawned;
    MPIR_Breakpoint();
}

}  // namespace tern::mpiexec
