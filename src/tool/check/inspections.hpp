// The checks of collectives, one-sided calls and file access. Each is started once.
#pragma once

namespace tern::tool {

enum class Depth : bool {
    sanitizer_only,  // it shows the buffers to the program's sanitizer
    full,            // for --check, on all ranks
};

void inspect_collectives(Depth depth);
void inspect_windows(Depth depth);
void inspect_files(Depth depth);

}  // namespace tern::tool
