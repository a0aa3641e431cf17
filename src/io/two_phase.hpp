// Collective access to small interleaved pieces of a file.
//
// The file is cut into stripes of the hinted buffer size, which are dealt round to a few aggregators. In each round
// every aggregator serves one stripe; stripes in which nobody has data are skipped. A process sends the layout of its
// part of a stripe as loops, so neither time nor memory goes by the number of pieces. Only messages are used.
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
