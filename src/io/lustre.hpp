// How Lustre spreads a file over its storage targets. Lustre shows and takes that layout as an extended attribute, so
// no library is needed. The numbers and structures are those of its header lustre_user.h.
#pragma once

#include <fcntl.h>

#include "base/types.hpp"

namespace tern {

// Stripes of `unit` bytes go round `factor` targets. Zero stands for unknown, or for the file system's default.
struct Striping {
    static constexpr int all_targets = -1;  // only as a wish

    bool operator==(const Striping&) const = default;

    Count unit = 0;
    Count factor = 0;
};

namespace lustre {

inline constexpr long file_system_type = 0x0BD00BD0;

// Flags of open(2) with which a new file gets no layout yet. Elsewhere they mean nothing for a regular file.
inline constexpr int delay_layout = O_NOCTTY | O_ASYNC;

// A file that has a layout keeps it. A unit that Lustre cannot have is left to the default.
bool try_to_set_striping(int descriptor, Striping wish);

// Where the layout changes along the file, that of its last part.
Striping striping_of(int descriptor);

}  // namespace lustre
}  // namespace tern
