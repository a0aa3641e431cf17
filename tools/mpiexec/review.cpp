#include "mpiexec/review.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <set>

#include "base/settings.hpp"
#include "mpiexec/environment.hpp"

namespace tern::mpiexec {

void review_settings(const Options& options) {
    if (!options.ignored.empty() && !options.quiet)
        std::fputs(fmt::format("mpiexec: ignoring {}\n", fmt::join(options.ignored, "; ")).c_str(), stderr);
    if (const Words& last = options.sections.back().program.command; last.size() > 1 && last.back().ends_with('\r'))
        std::fputs("mpiexec: the last argument ends in a carriage return; has the job script CRLF line endings?\n",
                   stderr);
    Environment common = Environment::of_this_process();
    common.assign(options.variables);
    std::set<std::string> said;
    for (const Section& section : options.sections) {
        Environment environment = common;
        environment.assign(section.program.variables);
        for (const std::string& assignment : environment.assignments()) {
            const std::string warning = review_variable(assignment);
            if (!warning.empty() && said.insert(warning).second) std::fprintf(stderr, "mpiexec: %s\n", warning.c_str());
        }
    }
}

}  // namespace tern::mpiexec
