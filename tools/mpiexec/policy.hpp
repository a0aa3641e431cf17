// The values of --bind-to, --map-by and --rank-by, in the forms of both Open MPI and Hydra.
#pragma once

#include "mpiexec/options.hpp"

namespace tern::mpiexec {

// `flag` is for messages.
void read_bind_to(Options& options, std::string_view flag, std::string_view text);
void read_map_by(Options& options, std::string_view flag, std::string_view text);
void read_rank_by(Options& options, std::string_view flag, std::string_view text);
void read_cpu_set(Options& options, std::string_view flag, std::string_view text);

}  // namespace tern::mpiexec
