// mpiexec --check: the checks that are too dear to be always on.
#pragma once

#include <string>
#include <vector>

#include "tool/check/findings.hpp"

namespace tern::tool {

// Without --check, it only helps the program's AddressSanitizer, if there is one.
void start_checking();

// What a rank has left undone when MPI ends.
struct Leftover {
    Severity severity;
    std::string text;

    void serialise(auto& archive) { archive(severity, text); }
};
using Leftovers = std::vector<Leftover>;

Leftovers find_leftovers();

}  // namespace tern::tool
