// Whether a program could get GPU memory here. Programs ask that before they load the driver.
#pragma once

namespace tern::gpu {

// If the program has not loaded the driver, this does so for a moment, but never starts it.
bool driver_is_installed();

}  // namespace tern::gpu
