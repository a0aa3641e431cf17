// Collective access to small interleaved pieces of a file.
//
// The file's stripes are dealt round to a few aggregators. A process describes its data to those that will move it,
// once and as loops, so neither time nor memory goes by the number of pieces. From then on only data travels, and no
// round waits for a process that has none in it. Only messages are used.
#pragma once

#include "io/consensus.hpp"
#include "io/file_hints.hpp"
#include "io/view.hpp"

namespace tern {

// Collective. Leaves `moved` empty, for all processes, if they had better access the file independently.
// Rank 0's hints count. Errors of the file go to the outcome.
Task transfer_in_two_phases(Context& context, SystemFile& file, FileHints hints, Transfer transfer, Outcome& outcome,
                            std::optional<Count>& moved);

}  // namespace tern
