// Processors that a user names by number, in --cpu-set, a rank file or -bind-to user:.
#pragma once

#include <string_view>

#include "mpiexec/topology.hpp"

namespace tern::mpiexec {

// A list is "0-3,8", or "1:0-2,4;0:*" for numbers within sockets. Throws if it is malformed.
void check_processor_list(std::string_view list);

// The numbers count `unit`s from 0, or with Unit::unsaid are the kernel's ids. Throws if one is not in `allowed`.
std::vector<Processor> select_processors(Processors allowed, std::string_view list, Unit unit);

// "0-3,8"
std::string format_list(std::vector<int> numbers);

}  // namespace tern::mpiexec
