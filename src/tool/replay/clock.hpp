// MPI_Wtime under --record and --replay, since programs size their loops by it. Only the thread that has started MPI
// is served, so no lock is needed. The times are a series of their own: one reading more or less is no departure.
#pragma once

#include <string_view>

#include "comm/environment.hpp"

namespace tern::tool::replay {

using ClockFunction = double (*)();
constinit inline ClockFunction programs_clock = wall_time;

// These throw as Writer and Reader do.
void record_clock(std::string_view directory);
void replay_clock(std::string_view directory);

// While recording: the program is timing a transfer, and does not spin on the clock.
void note_transfer_for_clock();
void trim_clock_record();

}  // namespace tern::tool::replay
