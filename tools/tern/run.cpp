// tern run: redirects one process as mpiexec does its ranks.
#include <cstdio>

#include "base/error.hpp"
#include "mpiexec/locate.hpp"
#include "mpiexec/redirection.hpp"
#include "tern/commands.hpp"

namespace tern::command {

int run_on_tern(const std::vector<std::string>& command) try {
    using namespace mpiexec;
    Environment environment = Environment::of_this_process();
    const std::string here = launch::current_directory();
    Command started{.file = locate({.command = command, .directory = here}, environment.get("PATH"), here),
                    .arguments = command,
                    .directory = here};
    redirect_to_tern(started, environment);
    started.environment = environment.assignments();
    replace_process(started);
} catch (const Error& error) {
    constexpr int cannot_start = 127;  // as in a shell
    std::fprintf(stderr, "tern: %s\n", error.what());
    return cannot_start;
}

}  // namespace tern::command
