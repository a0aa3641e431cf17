// Has a crash reported, and then lets it take its course. See survey/crash.hpp for the way of the report.
#pragma once

namespace tern::tool {

// For the signals that have no handler and are not ignored. The calling thread gets a stack for it, unless it has one.
void install_crash_handler();

}  // namespace tern::tool
