#include "transport/fabric/startup.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "launch/text.hpp"
#include "transport/fabric/frame.hpp"
#include "transport/fabric/library.hpp"

namespace tern::transport::fabric {
namespace {

constexpr std::pair<const char*, const char*> fixed_defaults[] = {
    // Debian's libfabric loads a library that would else catch six signals, SIGINT and SIGTERM among them.
    {"IPATH_NO_BACKTRACE", "1"},
    // Room for tagged messages that nobody expects, of which we send none. The default costs 16 MiB.
    {"FI_TCP_MAX_RX_SIZE", "128"},
    // The layer over verbs and tcp: one queue of receive buffers in place of one for each peer,
    {"FI_OFI_RXM_USE_SRX", "1"},
    // short buffers, as it pins 2,048 of them. A frame takes up to four, and a longer one is read by RDMA,
    {"FI_OFI_RXM_BUFFER_SIZE", "1152"},
    {"FI_OFI_RXM_SAR_LIMIT", "4608"},
    {"FI_OFI_RXM_RX_SIZE", "128"},
    // and a look for new connections every millisecond, not every tenth.
    {"FI_OFI_RXM_CM_PROGRESS_INTERVAL", "1000"},
    // The PSM providers would start a thread that we never ask, and bind the caller's.
    {"FI_PSM2_NAME_SERVER", "0"},
    {"FI_PSM3_NAME_SERVER", "0"},
    {"PSM3_NO_CPUAFFINITY", "1"},
};

// Before Linux 5.12 a parent that writes after fork() may leave its pinned page to the child. These variables keep
// pinned pages from children.
constexpr const char* fork_guards[] = {"RDMAV_FORK_SAFE", "FI_EFA_FORK_SAFE", "CXI_FORK_SAFE"};

bool fork_copies_pinned_pages() {
    utsname names{};
    uname(&names);
    return strverscmp(names.release, "5.12") >= 0;
}

// As libfabric would ask. From 2.0 it asks only for faults in user mode, which needs no privilege.
bool may_use_userfaultfd() {
    constexpr int user_mode_only = 1;  // UFFD_USER_MODE_ONLY, from Linux 5.11
    const int mode = library().version >= FI_VERSION(2, 0) ? user_mode_only : 0;
    const Descriptor faults(static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | mode)));
    uffdio_api api{UFFD_API, UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP};
    return faults && ioctl(faults.get(), UFFDIO_API, &api) == 0;
}

bool has_slingshot() { return access("/sys/class/cxi", F_OK) == 0; }

}  // namespace

StartupScope::StartupScope(const launch::Job& job) {
    for (std::size_t number = 1; number < handlers_.size(); ++number)
        sigaction(static_cast<int>(number), nullptr, &handlers_[number]);
    // When a peer dies within one of rxm's protocols for longer messages, rxm loses buffers or follows a stale pointer.
    if (job.tolerates_failures) set_default("FI_OFI_RXM_BUFFER_SIZE", std::to_string(max_frame_size));
    for (const auto& [name, value] : fixed_defaults) set_default(name, value);
    for (const auto& [name, value] : uuid_variables(job)) set_default(name, value);
    if (!fork_copies_pinned_pages())
        for (const char* name : fork_guards) set_default(name, "1");
    size_verbs_queues(job);
    // What later versions call `tcp` is `net` in 1.17, whose `tcp` is an older provider.
    widened_filter_ = launch::variable("FI_PROVIDER") == "tcp";
    if (widened_filter_) setenv("FI_PROVIDER", "tcp,net", 1);
}

// The usual monitor patches mmap and brk, but is better than none. Slingshot has a kernel module of its own for this.
void StartupScope::choose_cache_monitor() {
    if (!has_slingshot() && may_use_userfaultfd()) set_default("FI_MR_CACHE_MONITOR", "userfaultfd");
}

// rxm makes a completion queue for its receive buffers and FI_UNIVERSE_SIZE send queues, and overrunning it is fatal.
// It bounds all sends but injected ones by FI_OFI_RXM_TX_SIZE, and adds its own for the frames that it is receiving.
void StartupScope::size_verbs_queues(const launch::Job& job) {
    constexpr int receive_buffers = 512, sends = 512, sends_of_rxm = 128;
    constexpr int sends_to_peer = 31;  // drivers round this and one more up to a power of two
    set_default("FI_OFI_RXM_MSG_RX_SIZE", std::to_string(receive_buffers));
    set_default("FI_OFI_RXM_MSG_TX_SIZE", std::to_string(sends_to_peer));
    set_default("FI_OFI_RXM_TX_SIZE", std::to_string(sends));
    if (has_slingshot()) return;  // where these two size other things
    set_default("FI_UNIVERSE_SIZE",
                std::to_string(peers_with_reserved_completions(job) + (sends + sends_of_rxm) / sends_to_peer + 1));
    if (const std::optional<PinningLimit> limit = PinningLimit::of_this_process(job))
        set_default("FI_MR_CACHE_MAX_SIZE", std::to_string(limit->share() + 1));  // 0 would mean the default
}

void StartupScope::set_default(const char* name, const std::string& value) {
    if (!std::getenv(name) && setenv(name, value.c_str(), 0) == 0) variables_set_.push_back(name);
}

StartupScope::~StartupScope() {
    for (const char* name : variables_set_) unsetenv(name);
    if (widened_filter_) setenv("FI_PROVIDER", "tcp", 1);
    for (std::size_t number = 1; number < handlers_.size(); ++number) {
        struct sigaction now {};
        sigaction(static_cast<int>(number), nullptr, &now);
        if (now.sa_handler != handlers_[number].sa_handler)
            sigaction(static_cast<int>(number), &handlers_[number], nullptr);
    }
}

int peers_with_reserved_completions(const launch::Job& job) {
    constexpr int most_peers = 256;  // 0.5 MiB on adapters with entries of 64 bytes
    return std::min(job.size, most_peers);
}

std::array<Variable, 3> uuid_variables(const launch::Job& job) {
    const std::string uuid = fmt::format("{0:08x}-7e12-4000-8000-0000{0:08x}", job.id);
    std::array<Variable, 3> variables{
        {{"FI_PSM2_UUID", uuid}, {"FI_PSM3_UUID", uuid}, {"FI_OPX_UUID", fmt::format("{0:08x}{0:08x}", job.id)}}};
    for (auto& [name, value] : variables)
        if (const char* given = std::getenv(name)) value = given;
    return variables;
}

// A mapping that is locked but has no pages shows whether a capability lifts the limit.
std::optional<PinningLimit> PinningLimit::of_this_process(const launch::Job& job) {
    rlimit limit{};
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_max == RLIM_INFINITY) return {};
    const std::size_t beyond = limit.rlim_max + getpagesize();
    void* trial = mmap(nullptr, beyond, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    if (trial == MAP_FAILED) return PinningLimit{limit.rlim_max, (job.tolerates_failures ? 40U : 6U) << 20};
    munmap(trial, beyond);
    return {};
}

}  // namespace tern::transport::fabric
