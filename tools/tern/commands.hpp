// The subcommands of `tern`. Each prints to standard output, and throws if it fails.
#pragma once

#include <string>
#include <vector>

namespace tern::command {

// Becomes the program, and returns only the status of a failure to.
int run_on_tern(const std::vector<std::string>& command);

void list_jobs();
void show_info();
// For --help.
std::string describe_settings();
void convert_trace(const std::string& directory);
// An empty `output` is the default place.
void write_report(const std::vector<std::string>& inputs, const std::string& output);

}  // namespace tern::command
