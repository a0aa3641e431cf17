// What /proc says of processes, threads and mappings; see proc(5). What cannot be read is left out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/types.hpp"

namespace tern::survey {

// The processes, threads or descriptors in a directory.
std::vector<int> numbered_entries(const std::string& directory);

struct TaskStatus {
    std::string name;
    char state;
    int parent;
    std::uint64_t ticks;  // of processor time
};

// `directory` is that of a process or thread.
std::optional<TaskStatus> status_of_task(const std::string& directory);

struct Mapping {
    std::uintptr_t begin;
    Count size;
    Count offset;
    std::uint64_t inode;
    std::string path;
    Count proportional = 0;  // its resident bytes, each page divided among the processes that map it; only in smaps
};

// From a process's `maps` or `smaps`.
std::vector<Mapping> read_mappings(const std::string& file);

// The path of the mappings of a job's shared memory.
inline constexpr std::string_view node_memory_path = "/memfd:tern (deleted)";

}  // namespace tern::survey
