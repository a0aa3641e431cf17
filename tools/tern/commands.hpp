// The subcommands of `tern`. Each prints to standard output, and throws if it fails.
#pragma once

#include <string>
#include <vector>

namespace tern::command {

// Becomes the program, and returns only the status of a failure to.
int run_on_tern(const std::vector<std::string>& command);

// With `processes`, only the jobs that have those, or their descendants, as ranks.
void list_jobs(const std::vector<int>& processes, bool with_stacks);
void show_info();
// For --help.
std::string describe_settings();
void convert_trace(const std::string& directory);
// An empty `output` is the default place.
void write_report(const std::vector<std::string>& inputs, const std::string& output);

}  // namespace tern::command
