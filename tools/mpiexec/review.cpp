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

// Whether the job was submitted so is more than the schedulers tell.
void review_tolerance(const Plan& plan) {
    const bool is_slurm = plan.launcher.kind == Launcher::Kind::slurm;
    if (!plan.tolerates_failures() || plan.below.empty() || (!is_slurm && plan.launcher.batch_job.tool.empty())) return;
    std::fprintf(stderr, "mpiexec: the job goes on when ranks are lost, but %s\n",
                 is_slurm ? "Slurm ends it when a host fails, unless sbatch or salloc was given --no-kill"
                          : "its scheduler may end it when a host fails");
}

}  // namespace tern::mpiexec
