#include "launch/machine.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <algorithm>
#include <climits>
#include <limits>

#include "base/error.hpp"
#include "launch/text.hpp"

namespace tern::launch {
namespace {

constexpr long unlimited = std::numeric_limits<long>::max();

// The quota of one cgroup, in cores. Version 2 has "QUOTA PERIOD" in one file; version 1 has a file for each.
long quota_of(const std::string& group, bool version_2) {
    const auto read = [&](const char* file) { return read_file(group + file).value_or(""); };
    const std::string text = version_2 ? read("/cpu.max") : read("/cpu.cfs_quota_us") + read("/cpu.cfs_period_us");
    const auto words = split(text, " \n");
    if (words.size() != 2) return unlimited;
    const long quota = to_number<long>(words[0]).value_or(0);
    const long period = to_number<long>(words[1]).value_or(0);
    return quota > 0 && period > 0 ? (quota + period - 1) / period : unlimited;
}

long memory_limit_of(const std::string& group, bool version_2) {
    const std::string text = read_file(group + (version_2 ? "/memory.max" : "/memory.limit_in_bytes")).value_or("");
    return to_number<long>(std::string_view(text).substr(0, text.find('\n'))).value_or(unlimited);
}

// The least of a controller's limits on this process's cgroup and those above it.
long cgroup_limit(const std::string& controller, long (*limit_of)(const std::string& group, bool version_2)) {
    long least = unlimited;
    const std::string memberships = read_file("/proc/self/cgroup").value_or("");
    for (const std::string_view line : split(memberships, "\n")) {  // "ID:CONTROLLERS:PATH"
        const std::size_t path_start = line.find(":/");
        if (path_start == line.npos) continue;
        const auto names = split(line.substr(0, path_start), ":,");
        const bool version_2 = line.starts_with("0::");
        if (!version_2 && std::find(names.begin(), names.end(), controller) == names.end()) continue;

        std::string group = version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/" + controller;
        least = std::min(least, limit_of(group, version_2));
        for (const std::string_view name : split(line.substr(path_start + 1), "/"))
            least = std::min(least, limit_of(group.append("/").append(name), version_2));
    }
    return least;
}

}  // namespace

CpuSet CpuSet::of_this_thread() {
    CpuSet set;
    if (sched_getaffinity(0, sizeof set.parts_, set.parts_.data()) != 0)
        fail_with_errno(ErrorClass::other, "cannot read the processor affinity");
    return set;
}

int usable_cores(const CpuSet& allowed) {
    return static_cast<int>(std::min<long>(allowed.count(), cgroup_limit("cpu", quota_of)));
}

Location location_of(const CpuSet& allowed) {
    unsigned cpu = 0;
    while (!allowed.has(cpu)) ++cpu;
    const auto first_number_in = [cpu](const char* file) {
        const std::string text = read_file(fmt::format("/sys/devices/system/cpu/cpu{}/{}", cpu, file)).value_or("");
        return to_number(std::string_view(text).substr(0, text.find_first_of(",-\n"))).value_or(0);
    };
    return {first_number_in("topology/core_siblings_list"), first_number_in("cache/index3/shared_cpu_list")};
}

void start_on_own_core(int index, int ranks) {
    const CpuSet allowed = CpuSet::of_this_thread();
    unsigned cpu = 0;
    for (long skip = long{index} * allowed.count() / ranks; !allowed.has(cpu) || skip-- > 0;) ++cpu;
    CpuSet own;
    own.add(cpu);
    if (own.bind_this_thread()) allowed.bind_this_thread();
}

long available_memory() {
    const std::string table = read_file("/proc/meminfo").value_or("");
    const auto words = split(table, " \n");
    long bytes = words.empty() ? unlimited : 0;
    for (std::size_t i = 1; i < words.size(); ++i)
        if (words[i - 1] == "MemAvailable:" || words[i - 1] == "SwapFree:")
            bytes += to_number<long>(words[i]).value_or(0) * 1024;
    return std::min(bytes, cgroup_limit("memory", memory_limit_of));
}

std::string tight_limits() {
    constexpr rlim_t few_files = 256;  // a quarter of the usual limit
    std::string phrases;
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < few_files)
        phrases += fmt::format("; ulimit -n allows only {} open files", limit.rlim_cur);
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        phrases += fmt::format("; ulimit -v allows only {} KiB of memory", limit.rlim_cur / 1024);
    return phrases;
}

Descriptor create_node_memory() {
    Descriptor memory(memfd_create("tern", MFD_CLOEXEC));
    if (!memory) fail_with_errno(ErrorClass::no_mem, "cannot create shared memory");
    return memory;
}

void plug_standard_streams() {
    pollfd streams[] = {{STDIN_FILENO}, {STDOUT_FILENO}, {STDERR_FILENO}};
    if (poll(streams, std::size(streams), 0) <= 0) return;
    for (const pollfd& stream : streams) {
        if (!(stream.revents & POLLNVAL)) continue;
        const int plug = open("/dev/null", O_RDWR);
        if (plug > STDERR_FILENO) close(plug);  // another thread has opened the stream meanwhile
    }
}

void fill_randomly(std::span<std::byte> bytes) {
    if (getentropy(bytes.data(), bytes.size()) != 0) fail_with_errno(ErrorClass::other, "cannot get random bytes");
}

std::string host_name() {
    utsname names{};
    uname(&names);
    return names.nodename;
}

std::string current_directory() {
    char path[PATH_MAX];
    if (!getcwd(path, sizeof path)) fail_with_errno(ErrorClass::other, "cannot tell the current directory");
    return path;
}

}  // namespace tern::launch
