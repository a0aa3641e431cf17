// The subcommands of `tern`. Each prints to standard output, and throws if it fails.
#pragma once

namespace tern::command {

void list_jobs();
void show_info();

}  // namespace tern::command
