// mpiexec's part in --trace: the directory before the job, and the conversion of the ranks' logs after it.
#pragma once

#include <string>

#include "mpiexec/options.hpp"

namespace tern::mpiexec {

std::string from_root(const std::string& path);

// Makes the path absolute, and throws unless the directory is new or empty. The flag has no dashes.
void claim_directory(std::string& directory, std::string_view flag);

void prepare_trace(Options& options);

// A failure is reported, and leaves the logs in place.
void convert_trace(const std::string& directory);

}  // namespace tern::mpiexec
