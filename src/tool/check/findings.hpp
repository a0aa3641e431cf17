// How --check speaks. The job goes on after a finding; after an error mpiexec's status is not zero.
#pragma once

#include <functional>
#include <string>

#include "survey/code_place.hpp"

namespace tern::tool {

enum class Severity {
    note,  // legal, or harmless with Tern
    error,
};

void announce_finding(Severity severity, std::string_view text);

// A call that the program has made.
struct CallSite {
    const char* procedure = "";
    const void* return_address = nullptr;

    // Of this thread's call.
    static CallSite current();
    std::string description() const;
};

enum class Fault { signature, overlap, modification, conflict, assertion, race, address, freed_receive };

// Speaks only once of each fault at each site.
void report_fault(Fault fault, Severity severity, const CallSite& site, const std::function<std::string()>& explain);

}  // namespace tern::tool
