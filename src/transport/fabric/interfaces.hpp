// The user's choice of network interfaces: TERN_INTERFACE, or without it the variables of other MPIs.
#pragma once

#include <vector>

#include "transport/fabric/provider.hpp"

namespace tern::transport::fabric {

bool is_interface_chosen();

// Throws if none is left.
void keep_wanted_interfaces(std::vector<Info>& offers);

}  // namespace tern::transport::fabric
