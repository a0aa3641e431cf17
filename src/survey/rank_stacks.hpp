// The stacks of a job's ranks, for `tern ps --stacks`.
#pragma once

#include "survey/rank_state.hpp"

namespace tern::survey {

// Fills in those of the ranks on this machine that have posted none. Their main threads are stopped for a moment.
void take_stacks(JobState& job);

// As a tree from the outermost frames inwards, which branches where ranks differ.
std::string describe_stacks(const JobState& job);

}  // namespace tern::survey
