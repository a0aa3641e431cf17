// One process's own reads and writes. A write touches exactly the bytes of the view, so it needs no lock; a read may
// take small gaps along to save system calls.
#pragma once

#include "io/view.hpp"

namespace tern {

// Returns the bytes moved, which are fewer than the data's only if a read meets the end of the file.
Count transfer_independently(SystemFile& file, const Transfer& transfer);

}  // namespace tern
