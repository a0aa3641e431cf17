// Lists of hosts: from -host, from host files in the formats of launchers and schedulers, and from Slurm's variables.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tern::mpiexec {

// In a job.
inline constexpr int most_ranks = 1 << 24;
inline constexpr std::size_t most_hosts = 1 << 20;

struct HostEntry {
    std::string name;  // perhaps "user@host"
    int slots = 0;     // 0 if not given
    bool has_ignored_attribute = false;
};

using HostList = std::vector<HostEntry>;

// These throw if the text is no such thing.
std::string checked_name(std::string name);
int slot_count(std::string_view text);

// "a,b:4,node[01-16]:2"
HostList parse_host_list(std::string_view text);

// Each line holds such a list, perhaps followed by "slots=N" and other attributes, or is a line of Grid Engine's.
HostList read_host_file(const std::string& path);

// Empty outside an allocation.
HostList slurm_allocation();

std::string in_lower_case(std::string name);

// Looks up no name.
bool is_this_host(const std::string& name);

}  // namespace tern::mpiexec
