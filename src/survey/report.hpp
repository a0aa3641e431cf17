// Turns the states of ranks into text. Lines are indented and end in a newline; no control character gets through.
#pragma once

#include <span>
#include <string_view>

#include "survey/rank_state.hpp"

namespace tern::survey {

// A cycle of waiting ranks, if there is one, and then all ranks, with those that do alike folded together.
std::string describe_states(RankStates states);

// The same, with a word on the ranks that were not seen.
std::string describe_job(const JobState& job);

// A line for each host, with the process ids in the order of the ranks.
std::string describe_processes(const JobState& job);

std::string describe_item(const Item& item);
// "rank 3, tag 7, on MPI_COMM_WORLD"
std::string describe_envelope(const Item& item);

// "rank 3" or "ranks 0-2, 5, 7-63 by 8", for ranks in rising order.
std::string describe_ranks(std::span<const int> ranks);

// With a question mark for each control character.
std::string printable(std::string_view text);

}  // namespace tern::survey
