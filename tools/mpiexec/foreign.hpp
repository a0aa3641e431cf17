// The settings of other MPIs that choose a provider or a binding, in Tern's terms. Those that choose an interface are
// read by the library itself.
#pragma once

#include "mpiexec/options.hpp"

namespace tern::mpiexec {

// A flag that a setting stands for.
struct ImpliedFlag {
    std::string setting;
    std::string flag;  // without dashes
    std::string value;
};

// Looks at the variables of `options`, where --mca has left its own, and then at the environment. Adds Tern's
// variables to `options` unless they are set at the same level or a higher one, and notes what must be ignored.
// Of two flags of one name, the first counts.
std::vector<ImpliedFlag> translate_foreign_settings(Options& options);

}  // namespace tern::mpiexec
